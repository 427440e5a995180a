import type { Progress } from "../../store/copy-tables.ts";
import { say } from "../output.ts";

const progressEveryMs = 2000;

/** Says how far a copy is, at the end of each table and now and then within one. */
export function copyProgress(): Progress {
  let saidAtMs = Date.now();
  return (table, copied, rows) => {
    if (copied < rows && Date.now() - saidAtMs < progressEveryMs) return;
    saidAtMs = Date.now();
    say(`${table}: copied ${copied} of ${rows}`);
  };
}
