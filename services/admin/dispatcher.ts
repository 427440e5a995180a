import { create, type DescMessage, fromBinary, type MessageShape, toBinary } from "@bufbuild/protobuf";
import { cellOfReceipt } from "../../cells/proof/receipt-id.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import { AdminService, CarriedCallSchema } from "../../proto/cloister/admin/v1/admin_pb.ts";
import { UsageError } from "../config/usage-error.ts";
import { Callers } from "./callers.ts";
import { carriedMethod, carry } from "./carry.ts";
import type { AdminContext } from "./context.ts";
import { type Call, type MethodName, refusal } from "./method.ts";
import { methods } from "./methods.ts";
import { Replicas } from "./replicas.ts";

export type Incoming = {
  method: string;
  key: string;
  /** Called once the key is accepted, so that nothing is read from a stranger. */
  read(signal: AbortSignal): Promise<Uint8Array>;
  /** Another cell brought it, so it goes no further. */
  carried?: true;
};

type AnyHandler = (request: unknown, call: Call) => Promise<object> | AsyncIterable<object>;

/** Runs the methods, for gRPC, HTTP and other cells alike. */
export class Dispatcher {
  readonly callers: Callers;
  readonly #context: AdminContext;
  readonly #replicas: Replicas;

  constructor(context: AdminContext) {
    this.callers = new Callers(context.credentials);
    this.#context = context;
    this.#replicas = new Replicas(context);
    context.fabric?.peers.serve(carriedMethod, (bytes, _from, signal) => {
      const { method, key, request } = decode(CarriedCallSchema, bytes);
      return this.run({ method, key, read: async () => request, carried: true }, signal);
    });
  }

  /** Yields the encoded answers. It throws only `Fault`s. */
  async *run(incoming: Incoming, gone: AbortSignal): AsyncGenerator<Uint8Array> {
    const name = incoming.method as MethodName;
    if (!Object.hasOwn(methods, name))
      throw refusal("not_found", "The cell has no such method.", "Upgrade it to the version of the other cells.");
    const caller = await this.callers.enter(incoming.key, methods[name][0], gone).catch((error) => {
      throw this.#faultOf(error, name, gone);
    });
    try {
      requireInTouch(name, this.#context);
      const call = { ...this.#context, ...caller, replicas: this.#replicas };
      for await (const answer of answers(name, incoming, call)) {
        yield answer;
        if (AdminService.method[name].methodKind !== "unary") caller.signal.throwIfAborted();
      }
    } catch (error) {
      throw this.#faultOf(caller.signal.aborted ? caller.signal.reason : error, name, gone);
    } finally {
      caller.leave();
    }
  }

  close(): void {
    this.callers.close();
    this.#replicas.close();
  }

  #faultOf(error: unknown, method: string, gone: AbortSignal): Fault {
    if (error instanceof Fault) return error;
    if (error instanceof UsageError) return new Fault(notice("invalid_request", error.message));
    const { name, code } = error as NodeJS.ErrnoException;
    if (!gone.aborted) this.#context.logger.error({ method, error: name, code }, "admin call failed");
    return new Fault(notice("internal", "The cell failed while handling this call."));
  }
}

/** What it takes to find out why a cell is cut off, and to mend that. */
const allowedWhenStale: MethodName[] = ["listCells", "watchCells", "drain", "resume", "revokeKey", "applyPolicy"];

/** A cell that revocations cannot reach may be looking at a revoked key, which must above all not make another. */
function requireInTouch(name: MethodName, { fabric }: AdminContext): void {
  const state = fabric?.status().state;
  const unfit = state === "stale" || state === "expelled";
  if (unfit ? allowedWhenStale.includes(name) : !(name === "createKey" && state === "cut_off")) return;
  const message =
    state === "expelled"
      ? "This cell's certificate is revoked or has expired."
      : "This cell is cut off from its fabric, and cannot know which keys have been revoked.";
  const recovery = "Use another cell, or the commands that act on this cell's own files.";
  throw new Fault(notice("overloaded", message, { recovery }));
}

async function* answers(name: MethodName, incoming: Incoming, call: Call): AsyncGenerator<Uint8Array> {
  const { input, output }: { input: DescMessage; output: DescMessage } = AdminService.method[name];
  const bytes = await incoming.read(call.signal);
  const request = decode(input, bytes) as { cell?: string; id?: string };
  const cell = name === "getReceipt" ? cellOfReceipt(request.id ?? "") : request.cell;
  if (cell && cell !== call.cell.id && !incoming.carried) return yield* carry(cell, name, bytes, call);
  const result = (methods[name][1] as AnyHandler)(request, call);
  for await (const answer of result instanceof Promise ? [result] : result)
    yield toBinary(output, create(output, answer as never));
}

export function decode<Schema extends DescMessage>(schema: Schema, bytes: Uint8Array): MessageShape<Schema> {
  try {
    return fromBinary(schema, bytes);
  } catch {
    throw new Fault(notice("invalid_request", `The request is not a ${schema.typeName}.`));
  }
}
