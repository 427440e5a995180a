// The two calls between a log and its witness. They carry JSON, so that an offer is the same in a file.
import type { z } from "zod";
import { offerSchema } from "../../cells/proof/observe.ts";
import { ProofError, read, readJson } from "../../cells/proof/proof-error.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import { type Peers, single, Unreachable } from "../fabric/peers.ts";
import type { Ring } from "./ring.ts";
import { outcomeSchema } from "./witness.ts";

const methods = {
  "witness.cosign": { request: offerSchema, answer: outcomeSchema },
  "witness.prove": { request: offerSchema.pick({ from: true }), answer: offerSchema },
};

type Method = keyof typeof methods;
type Part<Name extends Method, Side extends "request" | "answer"> = z.output<(typeof methods)[Name][Side]>;

const maxMessageBytes = 2 ** 20;
const callMs = 5000;

export class Calls {
  readonly #peers: Pick<Peers, "call" | "serve">;
  readonly #ring: Ring;
  readonly #stop: AbortSignal;

  constructor(peers: Pick<Peers, "call" | "serve">, ring: Ring, stop: AbortSignal) {
    this.#peers = peers;
    this.#ring = ring;
    this.#stop = stop;
  }

  async ask<Name extends Method>(
    cell: string,
    name: Name,
    request: Part<Name, "request">,
  ): Promise<Part<Name, "answer">> {
    const to = this.#ring.replicaOf(cell);
    if (!to || this.#stop.aborted) throw new Unreachable(`${cell} cannot be reached.`);
    const ended = new AbortController();
    const end = (): void => ended.abort(new Unreachable(`${cell} did not answer in time.`));
    const timer = setTimeout(end, callMs);
    this.#stop.addEventListener("abort", end);
    try {
      const answer = await single(this.#peers.call(to, name, encode(request), ended.signal));
      return decode(answer, methods[name].answer) as Part<Name, "answer">;
    } catch (error) {
      throw ended.signal.aborted ? ended.signal.reason : error;
    } finally {
      clearTimeout(timer);
      this.#stop.removeEventListener("abort", end);
    }
  }

  serve<Name extends Method>(
    name: Name,
    answer: (request: Part<Name, "request">, cell: string) => Promise<Part<Name, "answer">>,
  ): void {
    this.#peers.serve(name, async function* (request, { cell }): AsyncGenerator<Uint8Array> {
      try {
        yield encode(await answer(decode(request, methods[name].request) as Part<Name, "request">, cell));
      } catch (error) {
        throw error instanceof ProofError ? new Fault(notice("invalid_request", error.message)) : error;
      }
    });
  }
}

/** Whether the other cell is the cause, and not a fault of this one. */
export function isTheirs(error: unknown): error is Error {
  return error instanceof Unreachable || error instanceof ProofError || error instanceof Fault;
}

const encode = (message: object): Uint8Array => Buffer.from(JSON.stringify(message));

function decode(bytes: Uint8Array, schema: z.ZodType): unknown {
  if (bytes.length > maxMessageBytes) throw new ProofError("A message about a checkpoint is larger than 1 MB.");
  return read(schema, readJson(Buffer.from(bytes).toString(), "message"), "message");
}
