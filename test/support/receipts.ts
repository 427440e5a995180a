import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Receipt } from "../../cells/proof/receipt.ts";
import { verifyBundle } from "../../cells/proof/verify.ts";
import type { TestCell } from "./cell.ts";

/** Fetches a receipt and verifies it, as its asker would. */
export async function verifiedReceipt(cell: TestCell, from: Response | string, key = cell.key) {
  const id = typeof from === "string" ? from : from.headers.get("x-cloister-receipt");
  const { statement } = verifyBundle(await cell.json(`/v1/receipts/${id}`, key), await cell.json("/v1/trust"));
  return (statement as Receipt).predicate;
}

export async function noticeIn(response: Response) {
  return { status: response.status, ...JSON.parse(await response.text()).error };
}

export function eventsIn(stream: string) {
  return [...stream.matchAll(/^data: (\{.*)$/gm)].map(([, data]) => JSON.parse(data!));
}

/** Every byte that the cell has written, but for its models. */
export async function everythingWritten(cell: TestCell) {
  const data = join(cell.folder, "data");
  const files = (await readdir(data, { withFileTypes: true })).filter((entry) => entry.isFile());
  return [cell.logs, ...(await Promise.all(files.map(({ name }) => readFile(join(data, name), "latin1"))))].join("");
}

export const user = (content: unknown, more: object = {}) => ({
  model: "auto",
  messages: [{ role: "user", content }],
  ...more,
});
