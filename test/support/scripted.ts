import type { ScanMemory } from "../../cells/guard/findings.ts";
import { compilePolicy } from "../../cells/policy/policy.ts";
import { policySchema } from "../../cells/policy/schema.ts";
import type { Receipt } from "../../cells/proof/receipt.ts";
import { runChat, type TurnEvent } from "../../cells/turn/chat.ts";
import type { ChatRequest, Model, ModelEvent } from "../../cells/turn/model.ts";
import { Fault, type NoticeCode, notice } from "../../cells/turn/notice.ts";
import type { CatalogEntry, Cell, Journal, JournalEntry } from "../../cells/turn/ports.ts";
import type { ModelListing } from "../../cells/turn/site.ts";
import { beginTurn, type Caller } from "../../cells/turn/turn.ts";
import { loadDetector } from "../../services/guard/detector.ts";
import { scanMemory } from "../../services/guard/scan-memory.ts";
import { newId, saltedDigest } from "../../services/store/ids.ts";
import { legal } from "./cell.ts";
import { memoryLedger } from "./ledger.ts";

export const usage = (outputTokens: number): ModelEvent => ({
  type: "usage",
  usage: { inputTokens: 7, cachedTokens: 0, outputTokens },
});
export const text = (value: string): ModelEvent => ({ type: "text", text: value });
export const finish: ModelEvent = { type: "finish", reason: "stop" };

/** Batches to yield, a notice code to fail with, or `hang` to wait for the abort. */
export type Script = (ModelEvent[] | NoticeCode | "hang")[];

export const hello: Script = [
  [text("Hel"), usage(1)],
  [text("lo"), usage(2), finish],
];

export function scriptedModel(script: Script, onCall: (request: ChatRequest) => void = () => {}): Model {
  return {
    async *chat(request, { signal }) {
      onCall(request);
      for (const step of script) {
        if (step === "hang")
          await new Promise((resolve) => (signal.aborted ? resolve(0) : signal.addEventListener("abort", resolve)));
        signal.throwIfAborted();
        if (typeof step === "string") throw new Fault(notice(step as NoticeCode, "As scripted."));
        yield step;
      }
    },
    embed: async ({ inputs }) => ({
      vectors: inputs.map(() => Float32Array.of(0.5, -0.25)),
      inputTokens: inputs.length,
    }),
  };
}

export function localEntry(name: string, model: Model, listing: Partial<ModelListing> = {}): CatalogEntry {
  const purpose = name.startsWith("embed") ? "embedding" : "chat";
  const place = { route: "local", region: "eu/de", clearance: "secret" } as const;
  return {
    listing: { name, purpose, purposeKnown: true, accepts: [], ...place, ...listing },
    runtime: "script",
    digest: "d1",
    model,
  };
}

export function vendorEntry(name: string, model: Model, listing: Partial<ModelListing> = {}): CatalogEntry {
  return localEntry(name, model, { route: "relay", region: "eu", clearance: "internal", ...listing });
}

export const catalogOf = (entries: CatalogEntry[]) => new Map(entries.map((entry) => [entry.listing.name, entry]));

export const detect = await loadDetector();

export class MemoryJournal implements Journal {
  readonly opened = new Map<string, JournalEntry>();
  readonly closed: JournalEntry[] = [];
  readonly owed: JournalEntry[] = [];
  failOn: "open" | "close" | undefined;

  async open(entry: JournalEntry) {
    await this.#write("open");
    this.opened.set(entry.id, entry);
  }

  async close(entry: JournalEntry) {
    await this.#write("close");
    this.opened.delete(entry.id);
    this.closed.push(entry);
  }

  async discard(id: string) {
    this.opened.delete(id);
  }

  closeLater(entry: JournalEntry) {
    this.owed.push(entry);
  }

  get receipts(): Receipt["predicate"][] {
    return this.closed.map(({ statement }) => JSON.parse(statement).predicate);
  }

  async #write(what: string) {
    await new Promise(setImmediate);
    if (this.failOn === what) throw new Fault(notice("internal", "The disk is full."));
  }
}

/** Making one takes longer than a scripted turn, and most never scan. */
function scanMemoryOnceUsed(): ScanMemory {
  let made: ScanMemory | undefined;
  const memory = () => (made ??= scanMemory());
  return {
    keyOf: (scope, text) => memory().keyOf(scope, text),
    get: (key) => memory().get(key),
    set: (key, spans) => memory().set(key, spans),
  };
}

export function memoryCell(entries: CatalogEntry[], overrides: Partial<Cell> = {}, policy: object = {}) {
  const compiled = compilePolicy(
    policySchema.parse({ organizations: [{ id: "acme" }], workspaces: [legal], ...policy }),
  );
  const journal = new MemoryJournal();
  const cell: Cell = {
    id: "eu-1",
    tier: "sovereign",
    region: "eu/de",
    clearance: "secret",
    policy: () => compiled,
    catalog: catalogOf(entries),
    guards: { detect, memory: scanMemoryOnceUsed(), analyzers: new Map() },
    quota: memoryLedger([], overrides.nowMs),
    journal,
    observer: {
      roundTrip: () => ({ firstOutput() {}, ended() {} }),
      ended() {},
      unexpected(error) {
        throw error;
      },
    },
    nowMs: Date.now,
    newId,
    saltedDigest,
    ...overrides,
  };
  return { cell, journal };
}

export function requestOf(prompt: string, more: Partial<ChatRequest> = {}): ChatRequest {
  const messages: ChatRequest["messages"] = [{ role: "user", parts: [{ type: "text", text: prompt }] }];
  return {
    messages,
    tools: [],
    toolChoice: "auto",
    parallelToolCalls: true,
    format: { type: "text" },
    sampling: {},
    ...more,
  };
}

export function turnOf(cell: Cell, caller: Partial<Caller> & { user?: string } = {}) {
  const principal = { id: "p1", user: caller.user ?? "anna", workspace: "legal" };
  return beginTurn(cell, { principal, key: null, via: "test", signal: new AbortController().signal, ...caller });
}

export async function ask(
  cell: Cell,
  request: string | ChatRequest,
  model = "auto",
  caller: Parameters<typeof turnOf>[1] = {},
) {
  const events: TurnEvent[] = [];
  for await (const batch of runChat(
    turnOf(cell, caller),
    model,
    typeof request === "string" ? requestOf(request) : request,
  )) {
    events.push(...batch);
  }
  const last = events.at(-1)!;
  const said = events.map((event) => (event.type === "text" ? event.text : "")).join("");
  return { events, said, code: last.type === "notice" ? last.notice.code : undefined };
}
