import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { Fault } from "../../cells/turn/notice.ts";
import { AdminClient } from "../../services/cli/admin/client.ts";
import { endpointOf, type TlsFiles } from "../../services/cli/admin/endpoint.ts";
import type { TestCell } from "./cell.ts";

export const addressOf = (cell: TestCell) => readFile(join(cell.folder, "data/admin-address"), "utf8");

export async function roleKey(cell: TestCell, role: string) {
  const { status, stdout, stderr } = await cell.run(["key", "create", "--role", role]);
  if (status !== 0) throw new Error(stderr);
  return stdout.trim();
}

export async function clientOf(cell: TestCell, key: string, tls: TlsFiles = {}) {
  return new AdminClient(await endpointOf(await addressOf(cell), tls), key);
}

/** The notice's code, if the call is refused. */
export function refusalOf(call: Promise<unknown>) {
  return call.then(
    () => undefined,
    (error) => (error instanceof Fault ? error.notice.code : Promise.reject(error)),
  );
}

export async function first<Item>(items: AsyncIterable<Item>): Promise<Item> {
  for await (const item of items) return item;
  throw new Error("The stream was empty.");
}

/** What the newest leaf of that kind says was done, to what, and by which key. */
export async function lastAction(client: AdminClient, kind = "", cell = "") {
  const { receipts } = await client.call("listReceipts", { cell, where: { kind }, limit: 1 });
  const { subject, predicate } = JSON.parse(receipts[0]!.statement);
  return [predicate.action, subject[0].name, predicate.by];
}
