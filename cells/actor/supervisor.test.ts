import { expect, it } from "vitest";
import { ManualClock } from "../../test/support/manual-clock.ts";
import { type Activation, Supervisor } from "./supervisor.ts";

const { signal } = new AbortController();

function open(starts: () => void = () => {}) {
  const [clock, log] = [new ManualClock(), [] as string[]];
  const supervisor = new Supervisor<Activation>({
    clock,
    idleMs: 100_000,
    async activate() {
      log.push("start");
      starts();
      let stop = () => {};
      const ended = new Promise<void>((resolve) => {
        stop = resolve;
      });
      return { ended, stop };
    },
    idle() {},
    passivated: (reason) => log.push(reason),
  });
  return { supervisor, clock, log };
}

it("starts once for many callers, and stops only when nobody has held it for the idle time", async () => {
  const { supervisor, clock, log } = open();
  const release = supervisor.hold();
  await Promise.all([supervisor.activation(signal), supervisor.activation(signal)]);
  await clock.advance(500_000);
  release();
  await clock.advance(99_999);
  expect([log, supervisor.idleSinceMs]).toEqual([["start"], 500_000]);
  await clock.advance(1);
  expect(log).toEqual(["start", "idle"]);
});

it("restarts after a crash, waiting twice as long each time until it has stayed up", async () => {
  const { supervisor, clock } = open();
  await supervisor.activation(signal);
  for (const [upMs, waitMs] of [
    [0, 250],
    [0, 500],
    [0, 1000],
    [30_000, 250],
  ] as const) {
    await clock.advance(upMs);
    supervisor.current?.stop();
    await clock.advance(waitMs - 1);
    expect(supervisor.current).toBeUndefined();
    await clock.advance(1);
    expect(supervisor.current).toBeDefined();
  }
});

it("refuses at once, with the last failure, during a long back-off", async () => {
  const { supervisor, clock, log } = open(() => {
    throw new Error("broken");
  });
  for (let attempt = 0; attempt < 6; attempt++) {
    await Promise.all([expect(supervisor.activation(signal)).rejects.toThrow("broken"), clock.advance(125 << attempt)]);
    await clock.advance(0);
  }
  await expect(supervisor.activation(signal)).rejects.toThrow("broken");
  expect(log).toHaveLength(6);
});

it("does not restart once it is closed", async () => {
  const { supervisor, clock, log } = open();
  (await supervisor.activation(signal)).stop();
  await clock.advance(0);
  await supervisor.close();
  await clock.advance(60_000);
  await expect(supervisor.activation(signal)).rejects.toMatchObject({ notice: { code: "model_unavailable" } });
  expect(log).toEqual(["start", "crash"]);
});

it("unloads only once nobody holds it, and not if it is to be kept after all", async () => {
  const { supervisor, clock, log } = open();
  let release = supervisor.hold();
  await supervisor.activation(signal);
  const withdrawn = supervisor.unload();
  supervisor.keep();
  release();
  await withdrawn;
  release = supervisor.hold();
  const unloaded = supervisor.unload();
  await clock.advance(1000);
  expect(log).toEqual(["start"]);
  release();
  await unloaded;
  expect(log).toEqual(["start", "operator"]);
});
