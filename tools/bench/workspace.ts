import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { measureSearch } from "./workspace/search.ts";
import { measureSessions } from "./workspace/sessions.ts";

export async function run(args: string[]): Promise<void> {
  const { values } = parseArgs({ args, options: { only: { type: "string" } } });
  console.log(`${cpus().length} cores of ${cpus()[0]?.model}, Node.js ${process.versions.node}\n`);
  if (values.only !== "search") await measureSessions();
  if (values.only !== "sessions") await measureSearch();
}
