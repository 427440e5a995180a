import { setImmediate as nextPass } from "node:timers/promises";
import { expect, it } from "vitest";
import { Turnstile } from "./turnstile.ts";

function arrivals() {
  const [turnstile, outcomes] = [new Turnstile(), [] as string[]];
  const arrive = (workspace: string, bytes = 2000) =>
    Promise.resolve(turnstile.pass({ workspace, principal: "p", signal: new AbortController().signal }, bytes)).then(
      () => outcomes.push(workspace),
      ({ notice }) => outcomes.push(`${workspace} ${notice.code}`),
    );
  return { turnstile, arrive, outcomes };
}

it("sheds a flood, serves another workspace in the next pass, and recovers", async () => {
  const { arrive, outcomes } = arrivals();
  const all = [...Array.from({ length: 3000 }, () => arrive("flood")), arrive("other")];
  await nextPass();
  expect(outcomes).toContain("other");
  expect(outcomes.filter((each) => each === "flood").length).toBeLessThan(130);
  await Promise.all(all);
  expect(new Set(outcomes)).toEqual(new Set(["flood", "flood overloaded", "other"]));
  expect(outcomes.filter((each) => each === "flood").length).toBeGreaterThan(2000);
  await arrive("later");
  expect(outcomes.at(-1)).toBe("later");
});

it("starts one very large turn in each pass", async () => {
  const { arrive, outcomes } = arrivals();
  const all = ["a", "b", "c"].map((workspace) => arrive(workspace, 2 ** 22));
  await nextPass();
  expect(outcomes).toEqual(["a", "b"]);
  await Promise.all(all);
});

it("starts no more work while connections are being accepted, but not for ever", async () => {
  const { turnstile, arrive, outcomes } = arrivals();
  const all = ["a", "b"].map((workspace) => arrive(workspace, 2 ** 22));
  let passes = 0;
  for (; outcomes.length < 2; passes++) {
    turnstile.accepted();
    await nextPass();
  }
  expect(passes).toBe(129);
  await Promise.all(all);
});
