import type { Logger } from "pino";
import { accessOf } from "../../cells/documents/access.ts";
import { route } from "../../cells/policy/route.ts";
import { type EmbeddingResult, runEmbedding } from "../../cells/turn/embed.ts";
import { admit } from "../../cells/turn/guards.ts";
import { noticeOf } from "../../cells/turn/notice.ts";
import type { Cell } from "../../cells/turn/ports.ts";
import { recordFailure } from "../../cells/turn/record.ts";
import { routeFacts, siteOf } from "../../cells/turn/site.ts";
import { beginTurn } from "../../cells/turn/turn.ts";
import type { Reader } from "../../cells/workspace/library.ts";
import type { Audience } from "../store/documents/audiences.ts";
import type { Meaning } from "../store/documents/vectors.ts";
import type { Store } from "../store/store.ts";
import { askerOf } from "./asker.ts";

/** `id` is what a vector is tied to. */
type Model = { name: string; id: string };

type Shelf = Pick<Audience, "id" | "label">;

const batchSize = 16;
const queryMs = 5000;
const maxJobs = 256;

/** After a failure, searches do not wait for the model again so soon. */
const restMs = 15_000;

/** Makes vectors by ordinary turns of whoever uploads or searches. Whatever fails, search goes on by words. */
export class Embedder {
  readonly #cell: Cell;
  readonly #store: Store;
  readonly #logger: Logger;
  readonly #closing = new AbortController();
  /** By audience. `again` says that passages may have come since the job last looked. */
  readonly #jobs = new Map<string, { done: Promise<void>; again: boolean }>();
  /** Batches take turns, so that a backlog leaves the model to queries in between. */
  #lastBatch: Promise<unknown> = Promise.resolve();
  #restUntilMs = 0;

  constructor({ cell, store, logger }: { cell: Cell; store: Store; logger: Logger }) {
    this.#cell = cell;
    this.#store = store;
    this.#logger = logger;
  }

  /** Also starts on the reader's passages that have no vector of this model yet. */
  async meaningOf(reader: Reader, query: string): Promise<Meaning | undefined> {
    const model = this.#modelFor(reader);
    if (!model) return undefined;
    const audiences = await this.#store.audiencesOf(accessOf(askerOf(this.#cell, reader.principal, "assist")));
    if (audiences.length === 0) return undefined;
    const signal = AbortSignal.any([reader.signal, AbortSignal.timeout(queryMs)]);
    const [vector] = (await this.#embed({ ...reader, signal }, model, [query])) ?? [];
    if (vector) void this.fill(reader, audiences);
    return vector && { model: model.id, vector };
  }

  /** Resolves when these audiences' passages are embedded, or that has failed. It never rejects. */
  async fill(reader: Reader, shelves: Shelf[]): Promise<void> {
    await Promise.all(shelves.map((shelf) => this.#job({ ...reader, label: shelf.label }, shelf.id)));
  }

  async idle(): Promise<void> {
    await Promise.all(Array.from(this.#jobs.values(), ({ done }) => done));
  }

  close(): Promise<void> {
    this.#closing.abort();
    return this.idle();
  }

  #job(reader: Reader, audience: string): Promise<void> | undefined {
    const running = this.#jobs.get(audience);
    if (running) running.again = true;
    if (running || this.#jobs.size >= maxJobs) return running?.done;
    const job = { done: Promise.resolve(), again: true };
    const work = async (): Promise<void> => {
      while (job.again && !this.#closing.signal.aborted) {
        job.again = false;
        if (await this.#batch({ ...reader, signal: this.#closing.signal }, audience)) job.again = true;
      }
    };
    this.#jobs.set(audience, job);
    job.done = work()
      .catch((error: unknown) => this.#logger.warn({ code: noticeOf(error).code }, "passages were not embedded"))
      .finally(() => this.#jobs.delete(audience));
    return job.done;
  }

  /** Returns whether there may be more to do. */
  async #batch(reader: Reader, audience: string): Promise<boolean> {
    const model = this.#modelFor(reader);
    const passages = model ? await this.#store.unembeddedPassages(audience, model.id, batchSize) : [];
    if (!model || passages.length === 0) return false;
    const texts = passages.map(({ text }) => text);
    const batch = this.#lastBatch.then(() => (reader.signal.aborted ? undefined : this.#embed(reader, model, texts)));
    this.#lastBatch = batch.catch(() => {});
    const vectors = await batch;
    if (vectors?.length !== passages.length) return false;
    await this.#store.putVectors(
      model.id,
      passages.map(({ id }, at) => [id, vectors[at] as Float32Array]),
    );
    return true;
  }

  /** The workspace's first embedding model on a local route, if this reader may use it at this label. */
  #modelFor({ principal, label }: Reader): Model | undefined {
    const cell = this.#cell;
    const policy = cell.policy();
    const enabled = policy.workspaces.get(principal.workspace)?.enabledModels;
    const entry = [...cell.catalog.values()].find(
      ({ listing }) =>
        listing.purpose === "embedding" && listing.route === "local" && enabled?.has(listing.name) !== false,
    );
    if (!entry || cell.nowMs() < this.#restUntilMs) return undefined;
    const { name } = entry.listing;
    const wish = { model: name, purpose: "embedding" as const, needs: [], degrade: false, label };
    const routed = route(routeFacts(siteOf(cell), policy, principal, wish)).kind === "routed";
    return routed ? { name, id: `${name}@${entry.digest ?? ""}` } : undefined;
  }

  /** A text that is too long for the model is embedded by its beginning. */
  async #embed(reader: Reader, model: Model, inputs: string[]): Promise<Float32Array[] | undefined> {
    const result = await this.#turn(reader, model, inputs);
    if (result.kind === "embedded") return result.vectors;
    const { code } = result.notice;
    const length = Math.floor(0.7 * Math.max(...inputs.map((input) => input.length)));
    if (code === "context_length_exceeded" && length > 50) {
      const shorter = inputs.map((input) => input.slice(0, length).replace(/\p{Surrogate}$/u, ""));
      return this.#embed(reader, model, shorter);
    }
    const timedOut = (reader.signal.reason as Error | undefined)?.name === "TimeoutError";
    if (reader.signal.aborted && !timedOut) return undefined;
    if (code === "model_unavailable" || timedOut) this.#restUntilMs = this.#cell.nowMs() + restMs;
    this.#logger.warn({ code, model: model.name }, "embedding failed, and search goes on by words");
    return undefined;
  }

  async #turn({ principal, key, label, signal }: Reader, model: Model, inputs: string[]): Promise<EmbeddingResult> {
    const turn = beginTurn(this.#cell, { principal, key, via: "documents", signal, declaredLabel: label });
    turn.input = this.#cell.saltedDigest(JSON.stringify(inputs));
    try {
      await admit(turn);
    } catch (error) {
      return { kind: "notice", notice: await recordFailure(turn, error) };
    }
    return runEmbedding(turn, model.name, { inputs });
  }
}
