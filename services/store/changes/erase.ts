import type { Change } from "../../../cells/changes/change.ts";
import { goneAmong } from "../erase/sessions.ts";
import { type Subject, within } from "../erase/subject.ts";
import type { Database } from "../tables.ts";
import { deleteChange, findChange, updateChange } from "./change-store.ts";

/** After their documents. Their verdicts on other people's changes stand, without their name and comments. */
export async function eraseChanges(db: Database, subject: Subject): Promise<void> {
  for (const { id } of await db.selectFrom("changes").select("id").where(within(subject)).execute()) {
    for (let change = await findChange(db, id); change; change = await findChange(db, id)) {
      const rest = without(change, subject.user);
      if (subject.ids.includes(change.principal) || (await goneAmong(db, change.sources)).size > 0)
        await deleteChange(db, id);
      else if (!rest || (await updateChange(db, rest)) === "saved") break;
    }
  }
}

function without(change: Change, user: string): Change | undefined {
  if (!change.reviewers.includes(user) && !change.decisions.some(({ by }) => by === user)) return undefined;
  return {
    ...change,
    reviewers: change.reviewers.filter((name) => name !== user),
    decisions: change.decisions.map((each) => (each.by === user ? { ...each, by: null, comment: null } : each)),
  };
}
