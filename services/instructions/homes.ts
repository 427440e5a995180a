import { z } from "zod";
import { maxInstructionChars, screen } from "../../cells/guard/untrusted.ts";
import { administeredBy } from "../../cells/policy/people.ts";
import { idSchema } from "../../cells/policy/words.ts";
import type { InstructionsEdit } from "../../cells/session/store.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Cell } from "../../cells/turn/ports.ts";
import type { GatewayContext } from "../gateway/context.ts";
import { validate } from "../gateway/json-body.ts";
import { otherCells, sharedRead } from "../gateway/shared-read.ts";
import { editSchema, type instructionsSchema } from "./operations.ts";

const orderSchema = z.object({
  organization: idSchema,
  edit: z.object({ text: editSchema.shape.text.nullable(), changedAtMs: z.int() }).optional(),
});

type Order = z.output<typeof orderSchema>;
type Report = z.output<typeof instructionsSchema>;

const unedited: InstructionsEdit = { text: null, changedAtMs: 0 };

export function notAdministrator(): Fault {
  const recovery = "The policy names them, under the organisation's `administrators`.";
  return new Fault(notice("forbidden", "This is for the organisation's administrators.", { recovery }));
}

/** Each cell with the sessions that the instructions bear on. Where there are none yet, this cell keeps them. */
function homesOf(cell: Cell, organization: string): [cell: string, workspaces: string[]][] {
  const homes = new Map<string, string[]>();
  for (const workspace of cell.policy().workspaces.values()) {
    if (workspace.editedBy !== organization) continue;
    const home = (cell.fabric && workspace.homes.workspace) ?? cell.id;
    homes.set(home, [...(homes.get(home) ?? []), workspace.id]);
  }
  return homes.size > 0 ? [...homes] : [[cell.id, []]];
}

/** Takes an edit to every home, or only asks them. The newest that any of them has is the one reported. */
export function instructionsAtHomes(context: GatewayContext): (key: string, order: Order) => Promise<Report> {
  const { cell, store, credentials, fabric } = context;

  async function here(key: string | undefined, input: unknown): Promise<InstructionsEdit> {
    const { organization, edit } = validate(orderSchema, input);
    const holder = await credentials.adminOf(key ?? "");
    if (!holder || !administeredBy(cell.policy(), holder.principal).includes(organization)) throw notAdministrator();
    if (edit) await store.editInstructions(organization, edit, holder.key);
    return edit ?? (await store.readInstructions(organization)) ?? unedited;
  }

  const there = sharedRead(fabric?.peers, "instructions", here);

  async function ask(home: string, key: string, order: Order): Promise<InstructionsEdit | undefined> {
    if (home === cell.id) return here(key, order);
    const member = otherCells(fabric?.peers).get(home);
    const shown = (await credentials.adminOf(key))?.pass?.() ?? key;
    return member && there(member, shown, order).catch(() => undefined);
  }

  return async (key, order) => {
    const homes = homesOf(cell, order.organization);
    const edits = await Promise.all(homes.map(([home]) => ask(home, key, order)));
    const [newest] = edits.flatMap((edit) => edit ?? []).sort((a, b) => b.changedAtMs - a.changedAtMs);
    if (!newest) throw new Fault(notice("overloaded", "No home of the organisation's workspaces can be reached."));
    const written = cell.policy().document.organizations.find(({ id }) => id === order.organization)?.instructions;
    const text = newest.text ?? written ?? "";
    return {
      text,
      source: newest.text === null ? "policy" : "administrators",
      changedAtMs: newest.changedAtMs || null,
      maxChars: maxInstructionChars,
      withheld: screen(text).withheld,
      cells: homes.map(([home, workspaces], at) => ({
        cell: home,
        workspaces,
        state: !edits[at] ? "unreachable" : edits[at].text === newest.text ? "holds" : "differs",
      })),
    };
  };
}
