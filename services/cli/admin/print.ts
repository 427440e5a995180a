import type { Replica } from "../../../proto/cloister/admin/v1/admin_pb.ts";
import { print, printJson, say } from "../output.ts";
import { table } from "../table.ts";

/** Unlike protobuf's own JSON, it has every field that has a default, and numbers as numbers. */
export function printMessage(message: object): void {
  const plain = (key: string, value: unknown): unknown =>
    key.startsWith("$") ? undefined : typeof value === "bigint" ? Number(value) : value;
  printJson(JSON.parse(JSON.stringify(message, plain)));
}

export function printTable<Row>(rows: Row[], columns: Record<string, (row: Row) => unknown>): void {
  const cells = rows.map((row) => Object.values(columns).map((column) => String(column(row)) || "-"));
  print(table([Object.keys(columns), ...cells]));
}

/** The command fails unless each replica's state is one of those that `words` has words for. */
export function printOrdered(
  answer: { cell: string; replicas: Replica[] },
  words: { done: string; working?: string },
  json: boolean | undefined,
): void {
  const wordFor = ({ state }: Replica): string | undefined => words[state as keyof typeof words];
  if (json) printMessage(answer);
  else {
    printTable(answer.replicas, {
      CELL: () => answer.cell,
      INSTANCE: ({ instance }) => instance.slice(0, 8),
      TURNS: ({ turns }) => turns,
      STATE: (replica) => wordFor(replica) ?? `${replica.state} ${replica.failure}`,
    });
  }
  if (answer.replicas.every(wordFor)) return;
  say("Not every replica has finished. Those that are `working` go on.");
  process.exitCode = 1;
}

export const timeOf = (ms: bigint): string => `${new Date(Number(ms)).toISOString().slice(0, 19)}Z`;
