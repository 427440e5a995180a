import { parseArgs } from "node:util";
import { machine } from "./report.ts";
import { measureSearch } from "./workspace/search.ts";
import { measureSessions } from "./workspace/sessions.ts";

export async function run(args: string[]): Promise<void> {
  const { values } = parseArgs({ args, options: { only: { type: "string" } } });
  console.log(`${machine}\n`);
  if (values.only !== "search") await measureSessions();
  if (values.only !== "sessions") await measureSearch();
}
