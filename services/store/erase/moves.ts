// No cell has all of a moving workspace within its reach, so no erasure may overlap a move.
import { type Custody, erasureRefusal } from "../../../cells/workspace/custody.ts";
import type { Database } from "../tables.ts";
import { type Person, within } from "./subject.ts";

/** Throws if a move is under way, or has been since an earlier call returned `before`. */
export async function requireNoMove(db: Database, person: Person, before?: Custody[]): Promise<Custody[]> {
  const all = await db.selectFrom("custody").selectAll().where(within(person)).execute();
  const moved = all.find(
    ({ workspace, state, move }) =>
      (state !== "here" && state !== "cleared") ||
      (before && !before.some((each) => each.workspace === workspace && each.move === move)),
  );
  if (moved) throw erasureRefusal(moved.workspace);
  return all;
}
