import fc from "fast-check";
import { expect, it } from "vitest";
import { FairQueue, type Permit } from "./fair-queue.ts";

const settled = () => new Promise((resolve) => setImmediate(resolve));

function open(capacity: number, maxWaiting: number) {
  const queue = new FairQueue({ capacity, maxWaiting, changed() {} });
  const [served, refused, permits] = [[] as string[], [] as string[], [] as Permit[]];
  const enter = (who: string, signal = new AbortController().signal) => {
    const [workspace = "", principal = ""] = who.split("/");
    queue.enter({ workspace, principal, signal }).then(
      (permit) => served.push(who) && permits.push(permit),
      (error) => refused.push(`${who} ${error.notice?.code ?? error.name}`),
    );
  };
  const drain = async () => {
    for (await settled(); permits.length > 0; await settled()) permits.shift()?.release();
  };
  return { queue, served, refused, permits, enter, drain };
}

it("takes turns between workspaces, and between the principals of one", async () => {
  const { enter, drain, served } = open(1, 10);
  for (const who of ["a/1", "a/1", "a/1", "a/2", "a/3", "b/1", "b/1"]) enter(who);
  await drain();
  expect(served).toEqual(["a/1", "b/1", "a/2", "b/1", "a/3", "a/1", "a/1"]);
});

it("refuses a flood past the limit, and sheds it to let others wait", async () => {
  const { enter, drain, served, refused } = open(1, 3);
  for (const who of ["a/1", "a/1", "a/1", "a/1", "a/1", "b/1", "a/2", "a/2"]) enter(who);
  await drain();
  expect(refused.sort()).toEqual(["a/1 overloaded", "a/1 overloaded", "a/1 overloaded", "a/2 overloaded"]);
  expect(served).toEqual(["a/1", "b/1", "a/2", "a/1"]);
});

it("lets a permit pass to another caller and come back, though the queue is full", async () => {
  const { enter, permits, served, queue } = open(1, 1);
  enter("a/1");
  enter("b/1");
  await settled();
  const back = permits[0]!.pass();
  await settled();
  expect(served).toEqual(["a/1", "b/1"]);
  permits[1]!.release();
  await back;
  expect([queue.running, queue.waiting]).toEqual([1, 0]);
});

it("keeps its limits and settles every caller, whatever happens", () => {
  const step = fc.tuple(fc.constantFrom("enter", "enter", "abort", "release"), fc.nat(5));
  return fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 60, size: "max" }), async (steps) => {
      const { queue, enter, drain, permits, served, refused } = open(2, 3);
      const stops: AbortController[] = [];
      for (const [what, which] of steps) {
        if (what === "enter") enter(`${which % 2}/${which % 3}`, stops[stops.push(new AbortController()) - 1]?.signal);
        else if (what === "abort") stops.at(-1 - which)?.abort();
        else permits[which]?.release();
        await settled();
        expect(queue.waiting).toBeLessThanOrEqual(queue.running === 2 ? 3 : 0);
        expect(queue.running).toBeLessThanOrEqual(2);
      }
      await drain();
      expect([queue.running, queue.waiting, served.length + refused.length]).toEqual([0, 0, stops.length]);
    }),
  );
});
