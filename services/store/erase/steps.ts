import { dropWords } from "../steps.ts";
import type { Database } from "../tables.ts";
import { goneAmong } from "./sessions.ts";
import type { Subject } from "./subject.ts";

/** After the person's documents have gone. */
export async function eraseSteps(db: Database, { ids }: Subject): Promise<void> {
  await dropWords(db, "principal", ids);
  for (const { sources } of await db.selectFrom("journal_steps").select("sources").distinct().execute()) {
    if (sources && (await goneAmong(db, JSON.parse(sources))).size > 0) await dropWords(db, "sources", [sources]);
  }
}
