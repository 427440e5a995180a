import { brotliCompressSync, constants } from "node:zlib";
import type { Clock } from "../../../cells/actor/clock.ts";
import { signDecree } from "../../../cells/fabric/decree.ts";
import type { DecreeKind } from "../../../cells/fabric/head.ts";
import { policySchema } from "../../../cells/policy/schema.ts";
import type { Model } from "../../../cells/turn/model.ts";
import { Random } from "../../../tools/train/random.ts";
import { legal } from "../cell.ts";
import { finish, localEntry, text, vendorEntry } from "../scripted.ts";
import { memoryRoot } from "./identities.ts";
import { Network } from "./network.ts";
import { type Machine, SimulatedCell } from "./simulated-cell.ts";
import { Time } from "./time.ts";

/** One call to a simulated model, and the tokens that it has really used. */
export type ModelUse = {
  region: string;
  workspace: string;
  prompt: string;
  atMs: number;
  tokens: number;
  relay: boolean;
};

export const root = memoryRoot();

const identities = new Map<string, Machine["identity"]>();

export const words = 6;

export class World {
  readonly time = new Time();
  readonly random: Random;
  readonly network: Network;
  readonly cells: SimulatedCell[] = [];
  readonly uses: ModelUse[] = [];

  constructor(seed: number) {
    this.random = new Random(seed);
    this.network = new Network(this.time, this.random);
  }

  /** Its region is its id up to the dash. A model named `frontier` is a vendor's, in `vendorRegion`. */
  add(id: string, models: string[], more: Partial<Machine> & { vendorRegion?: string } = {}) {
    const region = id.split("-")[0]!;
    if (!identities.has(id)) identities.set(id, root.certify(id, region));
    const { vendorRegion = region } = more;
    const entryOf = (name: string, clock: Clock) =>
      name === "frontier"
        ? vendorEntry(name, this.#model(clock, vendorRegion, true), { region: vendorRegion })
        : localEntry(name, this.#model(clock, region, false), { region });
    const cell = new SimulatedCell(this.network, {
      identity: identities.get(id)!,
      tier: "full",
      epochMs: Date.UTC(2030, 0, 10, 12),
      models: (clock) => models.map((name) => entryOf(name, clock)),
      ...more,
    });
    this.cells.push(cell);
    return cell;
  }

  /** Puts it straight into the bucket, and returns the entry's value. */
  decree(kind: DecreeKind, version: number, body: object) {
    const value = brotliCompressSync(signDecree(kind, version, body, root.sign).text, {
      params: { [constants.BROTLI_PARAM_QUALITY]: 1 },
    });
    this.network.store(kind, value);
    return value;
  }

  publishPolicy(version: number, workspaces: object[] = [{}]) {
    const filled = workspaces.map((more) => ({ ...legal, tier: "full", ingress: "any", home: "eu-1", ...more }));
    return this.decree("policy", version, policySchema.parse({ organizations: [{ id: "acme" }], workspaces: filled }));
  }

  async start() {
    for (const cell of this.cells) void cell.start();
    await this.time.run(300);
  }

  /** It says `1 2 3 …`, so that a word that is lost, repeated or out of order shows. */
  #model(clock: Clock, region: string, relay: boolean): Model {
    const { uses, time, random } = this;
    return {
      async *chat({ messages, sampling }, { workspace, signal }) {
        const prompt = JSON.stringify(messages[0]!.parts);
        const use = { region, workspace, prompt, atMs: time.nowMs, tokens: 0, relay };
        uses.push(use);
        const paceMs = random.pick([1, 20, 200]);
        const count = sampling.maxTokens ?? words;
        for (let word = 1; word <= count; word++) {
          await new Promise<void>((wake) => clock.after(paceMs, wake));
          signal.throwIfAborted();
          use.tokens = 40 + word;
          const usage = { inputTokens: 40, cachedTokens: 0, outputTokens: word };
          yield [text(`${word} `), { type: "usage", usage }, ...(word === count ? [finish] : [])];
        }
      },
      embed: () => Promise.reject(new Error("unused")),
    };
  }
}

export const chat = (content: string, more: object = {}) => ({
  model: "auto",
  max_tokens: words,
  messages: [{ role: "user", content }],
  ...more,
});
