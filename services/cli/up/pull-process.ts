// A download leaves a large heap behind, so `up` runs it apart from the process that goes on to serve.
import type { CellConfig } from "../../config/cell-schema.ts";
import { UsageError } from "../../config/usage-error.ts";
import { openShelf } from "../../keys/signing-keys.ts";
import { pullWithProgress } from "../model/model.ts";

export type PullOrder = { ref: string; name: string; config: CellConfig };
export type PullResult = { failure?: string; usage?: boolean };

process.once("disconnect", () => process.exit());

const { ref, name, config } = JSON.parse(process.argv[2] as string) as PullOrder;
const result: PullResult = await pullWithProgress(ref, name, await openShelf(config)).then(
  () => ({}),
  (error: Error) => ({ failure: error.message, usage: error instanceof UsageError }),
);
process.send?.(result, () => process.disconnect());
