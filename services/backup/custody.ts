import { type Custody, holdsContent } from "../../cells/workspace/custody.ts";
import { compact } from "../store/erase/compact.ts";
import { deleteContent } from "../store/moving/clearing.ts";
import type { Database } from "../store/tables.ts";

/** A workspace that was moving at the backup takes no writes, and its runs and people must be seen to as well. */
export function liftFences(db: Database): Promise<Custody[]> {
  return db.deleteFrom("custody").returningAll().execute();
}

/** A move that has since passed its point of no return stands, so that no workspace is on two cells. */
export async function closeFences(db: Database, backedUp: Custody[], later: Custody[] = []): Promise<void> {
  const hasCopyOf = ({ workspace, move }: Custody): boolean => {
    const own = backedUp.find((each) => each.workspace === workspace && each.move === move);
    return !!own && (own.state === "copied" || holdsContent(own.state));
  };
  // An arrival stands only if the backup has what arrived. Otherwise its own row does, which the policy has overtaken.
  const decided = later.filter(
    (each) => each.state === "left" || each.state === "cleared" || (each.state === "here" && hasCopyOf(each)),
  );
  // It had left, and was on its way back: what the backup has of it is out of date or partial, so the copy starts again.
  const returning = later
    .filter(({ state }) => state === "arriving" || state === "copied")
    .filter((each) => !hasCopyOf(each))
    .map((each): Custody => ({ ...each, state: "arriving" }));
  const latest = new Map([...backedUp, ...returning, ...decided].map((each) => [each.workspace, each]));
  for (const { workspace, state, peer, move, moves } of latest.values()) {
    const custody = { workspace, state, peer, move, moves };
    await db.insertInto("custody").values(custody).execute();
    if (state === "cleared" && (await deleteContent(db, "sqlite", custody))) await compact.sqlite(db);
  }
}
