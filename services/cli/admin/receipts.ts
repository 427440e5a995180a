import { once } from "node:events";
import type { Receipt } from "../../../proto/cloister/admin/v1/admin_pb.ts";
import { momentOf, positionOf, whatOf } from "../leaf-words.ts";
import { countOf } from "../numbers.ts";
import { print, printJson, say } from "../output.ts";
import { type Target, withAdmin } from "./connect.ts";
import { printMessage, printTable, timeOf } from "./print.ts";

type Written = "workspace" | "user" | "model" | "kind" | "from" | "to" | "after" | "before" | "limit";
type Options = Target & { [Name in Written]?: string } & { follow?: true };

const columns: Record<string, (receipt: Receipt) => unknown> = {
  POSITION: ({ position }) => position,
  TIME: ({ atMs }) => timeOf(atMs),
  ID: ({ id }) => id,
  KIND: ({ kind }) => kind,
  WHAT: whatOf,
};

export async function receipts(options: Options): Promise<void> {
  const { cell = "", from, to, after, before, json } = options;
  const where = {
    ...options,
    ...(from !== undefined && { fromMs: momentOf("--from", from, 0) }),
    ...(to !== undefined && { toMs: momentOf("--to", to, 86_400_000) }),
  };
  const query = { cell, where, ...(after !== undefined && { after: positionOf("--after", after) }) };
  if (options.follow) {
    return withAdmin(
      options,
      async (admin) => {
        for await (const { receipt } of admin.stream("streamReceipts", query))
          await printLine(receipt as Receipt, json);
      },
      true,
    );
  }
  const limit = countOf("--limit", options.limit) ?? 0;
  const page = { ...query, limit, ...(before !== undefined && { before: positionOf("--before", before) }) };
  const answer = await withAdmin(options, (admin) => admin.call("listReceipts", page));
  if (json) return printMessage(answer);
  printTable(answer.receipts, columns);
  if (answer.more)
    say(`There are more: add ${after === undefined ? "--before" : "--after"} ${answer.receipts.at(-1)?.position}.`);
}

export async function receipt(id: string, options: Target): Promise<void> {
  printJson(JSON.parse((await withAdmin(options, (admin) => admin.call("getReceipt", { id }))).bundle));
}

async function printLine(receipt: Receipt, json: boolean | undefined): Promise<void> {
  if (json) printMessage(receipt);
  else
    print(
      Object.values(columns)
        .map((column) => column(receipt))
        .join("  "),
    );
  if (process.stdout.writableNeedDrain) await once(process.stdout, "drain");
}
