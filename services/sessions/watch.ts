import type { SessionMessage } from "../../cells/session/parts.ts";
import { shown } from "../../cells/session/sources.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Principal } from "../../cells/turn/turn.ts";
import { accessOf, visible } from "./access.ts";
import { type Activation, topicOf } from "./activation.ts";
import type { Runner } from "./runner.ts";

/** A wake-up may be lost. */
const pollMs = 1000;

export type Watched = { who: Principal; session: string; seq: number; signal: AbortSignal };

/**
 * Yields a message whenever it may have grown, until it ends or waits for a person. Where this process runs it, that is
 * each token; from any other, each saved step.
 */
export async function* watch(runner: Runner, { who, session, seq, signal }: Watched): AsyncGenerator<SessionMessage> {
  const { store, wakeups, running } = runner.parts;
  let [dirty, resolve] = [true, (): void => {}];
  const wake = (): void => {
    dirty = true;
    resolve();
  };
  const unsubscribe = wakeups.subscribe(topicOf(session), (text) => text === "watched" || wake());
  const poll = setInterval(wake, pollMs);
  signal.addEventListener("abort", wake);
  let access: Parameters<typeof shown>[1] | undefined;
  let live: { activation: Activation; stop(): void } | undefined;
  try {
    while (!signal.aborted) {
      if (!dirty) await new Promise<void>((next) => (resolve = next));
      dirty = false;
      const refusal = live?.activation.run.refusal;
      if (refusal) throw new Fault(refusal);
      const current = runner.activationOf(session);
      const activation = current?.run.answer.seq === seq ? current : undefined;
      if (activation !== live?.activation) {
        live?.stop();
        live = activation && { activation, stop: activation.watch(wake) };
        access = activation && (await accessOf(runner.parts, who, activation.run.session));
      }
      const message =
        activation && access
          ? shown(activation.run.answer, access)
          : (
              await visible(runner.parts, who, session, await store.readMessages({ session, from: seq, to: seq + 1 }))
            )[0];

      if (!message)
        throw new Fault(notice("reconnect_failed", "The turn was refused, and is not part of the session."));
      yield message;
      if (message.status !== "running") return;
      if (activation) continue;
      if (running.draining)
        throw new Fault(
          notice("overloaded", "The cell is draining. The run is saved, and will go on.", {
            recovery: "Reconnect to the session's events.",
          }),
        );
      wakeups.publish(topicOf(session), "watched");
    }
  } finally {
    live?.stop();
    unsubscribe();
    clearInterval(poll);
    signal.removeEventListener("abort", wake);
  }
}
