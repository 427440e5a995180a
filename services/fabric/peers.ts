import type { Member } from "../../cells/fabric/member.ts";

/** The certified identity of a caller. */
export type Peer = Pick<Member, "cell" | "region" | "clearance">;

/**
 * It is asked for more only as the caller reads. A `Fault` that it throws reaches the caller with its notice. It may
 * return its last message, which then needs no packet after it.
 */
export type Handler = (request: Uint8Array, from: Peer, signal: AbortSignal) => AsyncIterable<Uint8Array>;

/** Sealed calls between the processes of a fabric. */
export interface Peers {
  /** Every live process, this one first. */
  live(): Member[];
  /**
   * Yields the handler's messages, whole and in order, or throws `Unreachable`. It never hangs on a dead peer, and never
   * runs a handler twice. Ending the iteration cancels the call. A call to this process runs the handler directly.
   */
  call(to: Member, method: string, request: Uint8Array, signal: AbortSignal): AsyncIterable<Uint8Array>;
  serve(method: string, handler: Handler): void;
}

/** The peer could not be reached, or was lost. The handler may have run. */
export class Unreachable extends Error {}

/** For a method that answers once. */
export async function single(answers: AsyncIterable<Uint8Array>): Promise<Uint8Array> {
  let only: Uint8Array | undefined;
  for await (const answer of answers) only = answer;
  if (!only) throw new Unreachable("The peer gave no answer.");
  return only;
}
