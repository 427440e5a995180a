import { type Asker, FairQueue } from "../../cells/actor/fair-queue.ts";

/** A turn's fixed work, as the bytes of text that take as long to guard. */
const turnBytes = 16 * 1024;
const bytesPerPass = 64 * turnBytes;
const maxWaiting = 2048;
const maxAcceptingPasses = 128;

/**
 * Lets only so much work start in each pass of the event loop. Under a flood, passes then stay short, turns that have
 * begun can end, and the rest wait where each workspace is served in turn.
 */
export class Turnstile {
  readonly #queue = new FairQueue({ capacity: 1, maxWaiting, waitingFor: "this cell" });
  #bytesLeft = bytesPerPass;
  #accepted = false;
  #acceptingPasses = 0;

  /** Node.js accepts one connection in each pass, so while more are arriving, passes must start no work. */
  accepted(): void {
    this.#accepted = true;
  }

  /** Returns a promise only if the turn must wait. That rejects with `overloaded` if too many do. */
  pass(asker: Asker, bytes: number): Promise<void> | undefined {
    if (this.#bytesLeft > 0 && this.#queue.waiting === 0) return void this.#spend(bytes);
    return this.#queue.enter(asker).then((permit) => {
      this.#spend(bytes);
      permit.release();
    });
  }

  #spend(bytes: number): void {
    if (this.#bytesLeft === bytesPerPass) setImmediate(this.#nextPass);
    this.#bytesLeft -= turnBytes + bytes;
    if (this.#bytesLeft <= 0) this.#queue.resize(0);
  }

  readonly #nextPass = (): void => {
    const accepting = this.#accepted && this.#bytesLeft <= 0 && ++this.#acceptingPasses <= maxAcceptingPasses;
    this.#accepted = false;
    if (accepting) return void setImmediate(this.#nextPass);
    this.#acceptingPasses = 0;
    this.#bytesLeft = bytesPerPass;
    this.#queue.resize(1);
  };
}
