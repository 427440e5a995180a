import { randomBytes } from "node:crypto";
import type { Member } from "../../cells/fabric/member.ts";
import { type Custody, holdsContent, requireFitHome, stateOn } from "../../cells/workspace/custody.ts";
import { meet } from "../fabric/meeting.ts";
import { Unreachable } from "../fabric/peers.ts";
import { otherCells } from "../gateway/shared-read.ts";
import type { Progress } from "../store/copy-tables.ts";
import { cargo } from "../store/moving/cargo.ts";
import { type Page, schemaName } from "../store/moving/packing.ts";
import { type Asked, ask, type CallName, type Told } from "./calls.ts";
import { custodyOf, leafFor, type MovingParts } from "./parts.ts";

/** Longer than a lease. */
const meetMs = 5000;

export type Wishes = {
  workspace: string;
  /** Which cell to take it from, where a restored backup makes two say that they have it. */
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
    const result = finished ?? (await this.#bring(empty ?? false));
    const states = await this.#survey();
    const alsoOn = [...states].flatMap(([cell, state]) => (holdsContent(state) ? cell : []));
    return { workspace, home, ...result, cleared: await this.#clearOthers(states), alsoOn };
  }

  async #bring(empty: boolean): Promise<Result> {
    const { node } = this.#parts;
    const { workspace: id, from, confirm } = this.#wishes;
    const { certificate } = node.authority.identity;
    const state = stateOn(certificate.cell, requireFitHome(node.policy, id, certificate), this.#custody);
    if (holdsContent(state) && from && from !== certificate.cell)
      throw new Error(`${certificate.cell} has its own copy of ${id}, which a move from ${from} cannot replace.`);
    if (state === "here") return { outcome: "already_here" };
    if (state === "leaving") {
      await confirm(`Call off the move of ${id} to ${this.#custody?.peer}, and keep it on ${certificate.cell}?`);
      return { outcome: "stayed", receipt: await this.#open("stay") };
    }
    const states = await this.#survey();
    const holders = [...states].flatMap(([cell, each]) => (holdsContent(each) && cell === (from ?? cell) ? cell : []));
    const [holder, another] = holders;
    if (another) throw new Error(`${holders.join(" and ")} each have a copy of ${id}. Choose one with --from.`);
    if (holder && empty) throw new Error(`${holder} has ${id}, so leave out --empty.`);
    if (holder) return this.#copy(holder);
    const stuck = [...states].find(([, each]) => each === "copied")?.[0];
    if (stuck) throw new Error(`A move of ${id} to ${stuck} was cut off. Run this on ${stuck} first, and then here.`);
    if (!empty) {
      const first = node.policy.workspaces.get(id)?.homes.first;
      const advice =
        "Start the cell that has it, with this version of Cloister. If that is lost for good, pass --empty.";
      throw new Error(
        `No live cell ${from ? `named ${from} ` : ""}has ${id}, whose first home was ${first}. ${advice}`,
      );
    }
    await confirm(`Give up all that ${id} has stored, and start it empty on ${certificate.cell}?`);
    await this.#makeRoom("");
    return { outcome: "emptied", receipt: await this.#open("abandon") };
  }

  async #copy(from: string): Promise<Result> {
    const { node, store } = this.#parts;
    const { workspace, confirm, onProgress } = this.#wishes;
    const { rows: counts } = this.#accept(from, await this.#ask(from, "inventory", { workspace }));
    const sizes = ["sessions", "documents", "notes", "knowledge", "changes"].map((each) => `${each} (${counts[each]})`);
    await confirm(`Move ${workspace} here, and delete it from ${from}? It has ${sizes.join(", ")}.`);
    const custody = await this.#makeRoom(from);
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

  /** Only what an earlier move brought or left is ever deleted. */
  async #makeRoom(peer: string): Promise<Custody> {
    const { store } = this.#parts;
    const { workspace } = this.#wishes;
    if (!this.#custody) {
      const { allowances: _, ...rows } = (await store.inventoryOf(workspace)).rows;
      if (Object.values(rows).some(Boolean))
        throw new Error(
          `This cell has other content of ${workspace}, which no move brought, and two cannot be merged.`,
        );
    }
    const custody: Custody = { workspace, state: "arriving", peer, move: randomBytes(16).toString("hex") };
    await this.#become(custody);
    await store.dropCopy(custody);
    return custody;
  }

  /** The old home lets go before this cell takes over. Nothing, if it has given that attempt up. */
  async #finish(): Promise<Result | undefined> {
    const { workspace, peer: from, move } = this.#custody as Custody;
    const lost = this.#wishes.empty && !otherCells(this.#parts.node.peers).has(from);
    if (lost)
      await this.#wishes.confirm(`All of ${workspace} has been copied. Take it over without word from ${from}?`);
    else if (!(await this.#ask(from, "release", { workspace, move })).released) {
      await this.#become({ workspace, state: "arriving", peer: from, move });
      return undefined;
    }
    return { outcome: "moved", from, receipt: await this.#open("arrive", lost ? "" : from) };
  }

  /** `peer` stays in the row until that cell has deleted its copy. */
  async #open(step: "arrive" | "stay" | "abandon", peer = ""): Promise<string | undefined> {
    const custody = this.#custody as Custody;
    const leaf = leafFor(step, step === "arrive" ? custody : { ...custody, peer: "" });
    return this.#become({ ...custody, state: "here", peer }, leaf);
  }

  async #clearOthers(states: Map<string, Custody["state"]>): Promise<Moved["cleared"]> {
    const { workspace } = this.#wishes;
    const cells = new Set(this.#custody?.peer ? [this.#custody.peer] : []);
    for (const [cell, state] of states) if (state !== "cleared" && !holdsContent(state)) cells.add(cell);
    const cleared: Moved["cleared"] = [];
    for (const cell of cells) cleared.push({ cell, ...(await this.#ask(cell, "clear", { workspace })) });
    if (this.#custody?.peer) await this.#become({ ...this.#custody, peer: "" });
    return cleared;
  }

  /** What each live cell says of it. One that cannot say is left out. */
  async #survey(): Promise<Map<string, Custody["state"]>> {
    const { workspace } = this.#wishes;
    const states = new Map<string, Custody["state"]>();
    const note = async (cell: string): Promise<unknown> =>
      states.set(cell, (await this.#ask(cell, "state", { workspace })).state);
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
