import { randomBytes } from "node:crypto";
import type { Member } from "../../cells/fabric/member.ts";
import type { Workspace } from "../../cells/policy/policy.ts";
import {
  type Custody,
  doubtAbout,
  type Holding,
  holdingOn,
  holdsContent,
  isCurrentOn,
  requireFitHome,
} from "../../cells/workspace/custody.ts";
import { meet } from "../fabric/meeting.ts";
import { Unreachable } from "../fabric/peers.ts";
import { otherCells } from "../gateway/shared-read.ts";
import type { Progress } from "../store/copy-tables.ts";
import { cargo } from "../store/moving/cargo.ts";
import { type Page, schemaName } from "../store/moving/packing.ts";
import { type Asked, ask, type CallName, meetMs, type Told } from "./calls.ts";
import { custodyOf, leafFor, type MovingParts } from "./parts.ts";

export type Wishes = {
  workspace: string;
  /** The cell whose copy to take, even if it may not be the latest. */
  from?: string | undefined;
  /** The cell that had it is lost for good. */
  empty?: boolean | undefined;
  /** Returns only if the operator agrees. */
  confirm(question: string): Promise<void>;
  onProgress: Progress;
};

export type Moved = {
  workspace: string;
  home: string;
  outcome: "moved" | "stayed" | "emptied" | "already_here";
  from?: string;
  receipt?: string | undefined;
  rows?: Record<string, number>;
  /** The cells from which it was deleted, and the tables that PostgreSQL did not vacuum there. */
  cleared: { cell: string; notVacuumed: string[] }[];
  /** Live cells that hold a copy of their own, as after a restore. */
  alsoOn: string[];
};

type Result = Omit<Moved, "workspace" | "home" | "cleared" | "alsoOn">;

/** Brings a workspace's content to this cell. Each step starts from what the two stores say, so a repeat finishes it. */
export class Move {
  readonly #parts: MovingParts;
  readonly #wishes: Wishes;
  #custody: Custody | undefined;

  constructor(parts: MovingParts, wishes: Wishes) {
    [this.#parts, this.#wishes] = [parts, wishes];
  }

  async run(): Promise<Moved> {
    const { node, store } = this.#parts;
    const { workspace, empty } = this.#wishes;
    await meet(node, meetMs);
    if (node.refusal) throw node.refusal;
    this.#custody = await custodyOf(store, workspace);
    const { cell: home } = node.authority.identity.certificate;
    const finished = this.#custody?.state === "copied" ? await this.#finish() : undefined;
    if (finished && node.policy.workspaces.get(workspace)?.homes.workspace !== home)
      return { workspace, home, ...finished, cleared: [], alsoOn: [] };
    // After a later change of home, the copy that was finished is only one of those to choose from.
    const brought = await this.#bring(empty ?? false);
    const result = finished && brought.outcome === "already_here" ? finished : brought;
    const states = await this.#survey();
    const alsoOn = [...states].flatMap(([cell, { state }]) => (holdsContent(state) ? cell : []));
    return { workspace, home, ...result, cleared: await this.#clearOthers(states), alsoOn };
  }

  async #bring(empty: boolean): Promise<Result> {
    const { node } = this.#parts;
    const { workspace: id, from, confirm } = this.#wishes;
    const { certificate } = node.authority.identity;
    const [self, workspace] = [certificate.cell, requireFitHome(node.policy, id, certificate)];
    if (isCurrentOn(self, workspace, this.#custody)) {
      if (from && from !== self)
        throw new Error(`${self} has its own copy of ${id}, which a move from ${from} cannot replace.`);
      return { outcome: "already_here" };
    }
    const states = (await this.#survey()).set(self, holdingOn(self, workspace, this.#custody));
    const [holder] =
      [...states]
        .filter(([cell, { state }]) => holdsContent(state) && cell === (from ?? cell))
        .sort(([, one], [, other]) => other.moves - one.moves)[0] ?? [];
    const doubt = holder && !from && doubtAbout(holder, workspace, states);
    if (holder && !doubt) {
      if (empty) throw new Error(`${holder} has ${id}, so leave out --empty.`);
      return holder === self ? this.#stay(workspace) : this.#copy(holder, workspace);
    }
    const stuck = [...states].find(([, { state }]) => state === "copied")?.[0];
    if (stuck) throw new Error(`A move of ${id} to ${stuck} was cut off. Run this on ${stuck} first, and then here.`);
    if (doubt && !empty)
      throw new Error(
        `The copy of ${id} on ${holder} may be out of date: ${doubt}. Start or restore the cell that has the latest. If that is lost for good, pass --from ${holder}, or --empty.`,
      );
    if (!empty) {
      const homes = [...new Set([...workspace.homes.former, self])].join(", ");
      const advice =
        "Start or restore the cell that has it, with this version of Cloister. If that is lost for good, pass --empty.";
      throw new Error(
        `No live cell ${from ? `named ${from} ` : ""}has ${id}, whose homes have been ${homes}. ${advice}`,
      );
    }
    await confirm(`Give up all that ${id} has stored, and start it empty on ${self}?`);
    await this.#makeRoom("", workspace);
    return { outcome: "emptied", receipt: await this.#open("abandon") };
  }

  async #stay({ id, homes }: Workspace): Promise<Result> {
    await this.#wishes.confirm(`Serve the copy of ${id} that ${homes.workspace} has, and call off any move of it?`);
    const move = this.#custody?.move ?? "";
    const custody: Custody = { workspace: id, state: "here", peer: "", move, moves: homes.former.length };
    return { outcome: "stayed", receipt: await this.#become(custody, leafFor("stay", custody)) };
  }

  async #copy(from: string, wanted: Workspace): Promise<Result> {
    const { node, store } = this.#parts;
    const { workspace, confirm, onProgress } = this.#wishes;
    const { rows: counts } = this.#accept(from, await this.#ask(from, "inventory", { workspace }));
    const sizes = ["sessions", "documents", "notes", "knowledge", "changes"].map((each) => `${each} (${counts[each]})`);
    const replacing = this.#hasCopy(wanted) ? " The copy that is here now is deleted first." : "";
    await confirm(`Move ${workspace} here, and delete it from ${from}? It has ${sizes.join(", ")}.${replacing}`);
    const custody = await this.#makeRoom(from, wanted);
    const { move } = custody;
    const { rows, passageIds, instructions } = this.#accept(from, await this.#ask(from, "leave", { workspace, move }));
    const shift = (await store.reservePassageIds(passageIds[1] - passageIds[0])) - passageIds[0];
    for (const table of cargo.keys()) {
      const expected = rows[table] ?? 0;
      let copied = 0;
      for (let page: Page | undefined; expected > 0 && (!page || page.next); ) {
        page = await this.#ask(from, "page", { workspace, move, table, cursor: page?.next });
        await store.landPage(custody, { table, rows: page.rows, shift });
        copied += page.rows.length;
        if (page.rows.length > 0) onProgress(table, copied, expected);
      }
      // Other workspaces' counters come and go meanwhile.
      if (copied !== expected && table !== "allowances")
        throw new Error(`${from} has ${expected} rows of ${table}, and ${copied} arrived.`);
    }
    const organization = node.policy.workspaces.get(workspace)?.editedBy;
    if (instructions && organization) await store.landInstructions(organization, instructions);
    await this.#become({ ...custody, state: "copied" });
    const finished = await this.#finish();
    if (!finished) throw new Error("Another `cloister workspace move` has taken over.");
    return { ...finished, rows };
  }

  #accept(from: string, inventory: Told<"inventory">): Told<"inventory"> {
    const { node } = this.#parts;
    const { workspace } = this.#wishes;
    requireFitHome(node.policy, workspace, node.authority.identity.certificate, inventory.labels);
    if (inventory.schema !== schemaName())
      throw new Error(
        `The stores of ${from} and this cell have different tables. Run one version of Cloister on both.`,
      );
    return inventory;
  }

  #hasCopy(workspace: Workspace): boolean {
    const { cell } = this.#parts.node.authority.identity.certificate;
    return holdsContent(holdingOn(cell, workspace, this.#custody).state);
  }

  /** Only what an earlier move brought, or what this cell stored as the home, is ever deleted. */
  async #makeRoom(peer: string, wanted: Workspace): Promise<Custody> {
    const { store } = this.#parts;
    const { workspace } = this.#wishes;
    if (!this.#custody && !this.#hasCopy(wanted)) {
      const { allowances: _, ...rows } = (await store.inventoryOf(workspace)).rows;
      if (Object.values(rows).some(Boolean))
        throw new Error(
          `This cell has other content of ${workspace}, which no move brought, and two cannot be merged.`,
        );
    }
    const [move, moves] = [randomBytes(16).toString("hex"), wanted.homes.former.length];
    const custody: Custody = { workspace, state: "arriving", peer, move, moves };
    await this.#become(custody);
    await store.dropCopy(custody);
    return custody;
  }

  /** The old home lets go before this cell takes over. Nothing, if it has given that attempt up. */
  async #finish(): Promise<Result | undefined> {
    const { workspace, peer: from, move, moves } = this.#custody as Custody;
    const lost = this.#wishes.empty && !otherCells(this.#parts.node.peers).has(from);
    if (lost)
      await this.#wishes.confirm(`All of ${workspace} has been copied. Take it over without word from ${from}?`);
    else if (!(await this.#ask(from, "release", { workspace, move })).released) {
      await this.#become({ workspace, state: "arriving", peer: from, move, moves });
      return undefined;
    }
    return { outcome: "moved", from, receipt: await this.#open("arrive", lost ? "" : from) };
  }

  /** `peer` stays in the row until that cell has deleted its copy. */
  async #open(step: "arrive" | "abandon", peer = ""): Promise<string | undefined> {
    const custody = this.#custody as Custody;
    const leaf = leafFor(step, custody);
    return this.#become({ ...custody, state: "here", peer }, leaf);
  }

  async #clearOthers(states: Map<string, Holding>): Promise<Moved["cleared"]> {
    const { workspace } = this.#wishes;
    const cells = new Set(this.#custody?.peer ? [this.#custody.peer] : []);
    for (const [cell, { state }] of states) if (state !== "cleared" && !holdsContent(state)) cells.add(cell);
    const cleared: Moved["cleared"] = [];
    for (const cell of cells) cleared.push({ cell, ...(await this.#ask(cell, "clear", { workspace })) });
    if (this.#custody?.peer) await this.#become({ ...this.#custody, peer: "" });
    return cleared;
  }

  /** What each live cell says of it. One that cannot say is left out. */
  async #survey(): Promise<Map<string, Holding>> {
    const { workspace } = this.#wishes;
    const states = new Map<string, Holding>();
    const note = async (cell: string): Promise<unknown> =>
      states.set(cell, await this.#ask(cell, "state", { workspace }));
    await Promise.allSettled([...otherCells(this.#parts.node.peers).keys()].map(note));
    return states;
  }

  async #become(after: Custody, leaf?: ReturnType<typeof leafFor>): Promise<string | undefined> {
    const receipt = await this.#parts.store.swapCustody(this.#custody, after, leaf);
    this.#custody = after;
    return receipt;
  }

  async #ask<Name extends CallName>(cell: string, name: Name, asked: Asked<Name>): Promise<Told<Name>> {
    const { peers } = this.#parts.node;
    const lost = (): Error => {
      const sofar = this.#custody?.state === "here" ? "is served here, but may not yet be deleted there" : "is safe";
      return new Error(`${cell} cannot be reached. ${asked.workspace} ${sofar}. Run this again to finish.`);
    };
    const member: Member | undefined = otherCells(peers).get(cell);
    if (!member) throw lost();
    return ask(peers, member, name, asked).catch((error: unknown) =>
      Promise.reject(error instanceof Unreachable ? lost() : error),
    );
  }
}
