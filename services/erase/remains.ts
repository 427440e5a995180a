import { existsSync } from "node:fs";
import type { Policy } from "../../cells/policy/policy.ts";
import type { CellConfig } from "../config/cell-schema.ts";
import { dataFolderOf } from "../config/data-folder.ts";
import type { Person } from "../store/erase/subject.ts";

/** What an erasure cannot reach, in sentences. */
export function remainsOf(config: CellConfig, policy: Policy, person: Person, notVacuumed: string[]): string[] {
  const { store } = dataFolderOf(config);
  const memberOf = [...policy.workspaces.values()]
    .filter(({ id, members }) => id === (person.workspace ?? id) && members.has(person.user))
    .map(({ id }) => id);
  return [
    memberOf.length > 0 && `The policy still names them in ${memberOf.join(", ")}.`,
    config.store &&
      "PostgreSQL keeps old bytes in its WAL, archives and standbys, and in its pages until they are reused or VACUUM FULL is run.",
    notVacuumed.length > 0 && `Run VACUUM ANALYZE on ${notVacuumed.join(", ")}, which did not finish here.`,
    config.store && existsSync(store) && `${store} still holds what was moved from it. Delete it.`,
    config.fabric && "NATS keeps the records of their keys, which have their name.",
    "Backups, exports, and what providers and tool servers were sent, are untouched.",
  ].filter((sentence) => typeof sentence === "string");
}
