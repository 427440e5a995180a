import { cp, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { readNote } from "../cells/proof/note.ts";
import { verifyBundle } from "../cells/proof/verify.ts";
import { clientOf, lastAction } from "./support/admin.ts";
import { eventually, type TestCell } from "./support/cell.ts";
import { inside, startFabric, type TestFabric } from "./support/fabric.ts";

let fabric: TestFabric<"eu-1" | "eu-2" | "eu-3">;
let [eu1, eu2, eu3]: TestCell[] & Record<0 | 1 | 2, TestCell> = [] as never;
let operator: string;
let admin: Awaited<ReturnType<typeof clientOf>>;

beforeAll(async () => {
  fabric = await startFabric({ "eu-1": {}, "eu-2": { cell: { admin: { listen: "127.0.0.1:0" } } }, "eu-3": {} });
  [eu1, eu2, eu3] = fabric.all as [TestCell, TestCell, TestCell];
  operator = (await eu2.run(["key", "create", "--role", "operator"])).stdout.trim();
  admin = await clientOf(eu2, operator);
});

afterAll(() => fabric?.stop());

/** A refusal has a receipt like any turn, and needs no model. */
async function turn(): Promise<string> {
  const answer = await eu1.post("/v1/chat/completions", { model: "auto", messages: [{ role: "user", content: "Hi" }] });
  await answer.text();
  return answer.headers.get("x-cloister-receipt")!;
}

const cosignedBy = (id: string, count: number) =>
  eventually(async () => {
    const bundle = await eu1.json(`/v1/receipts/${id}`);
    return bundle.witnesses.length === count && bundle;
  });

const seenBy = async (cell: string) =>
  (await admin.call("listWitnessed", { cell })).logs.find(({ log }) => log === "eu-1");

const until = (cell: string, state: string) =>
  eventually(async () => {
    const seen = await seenBy(cell);
    return seen?.state === state ? seen : undefined;
  });

it("cosigns a turn, alarms when the log is restored from a backup or forked, and cosigns again after a reset", async () => {
  const [data, backup] = [join(eu1.folder, "data"), join(eu1.folder, "backup")];
  const restore = async () => {
    await eu1.signal("SIGTERM");
    await rm(data, { recursive: true });
    await cp(backup, data, { recursive: true });
  };
  await cosignedBy(await turn(), 2);
  await eu1.signal("SIGTERM");
  await cp(data, backup, { recursive: true });
  await eu1.start();
  await turn();
  const bundle = await cosignedBy(await turn(), 2);
  const trust = JSON.parse(await readFile(join(fabric.root, "trust.json"), "utf8"));
  expect(() => verifyBundle(bundle, trust, { witnesses: 2 })).not.toThrow();
  expect(() => verifyBundle(bundle, trust, { witnesses: 3 })).toThrow(/witness|cosign/);
  expect(JSON.stringify(bundle).length).toBeLessThan(16_000);
  const [own, held] = await Promise.all([eu1.run(["checkpoint"]), eu2.run(["checkpoint", "--of", "eu-1"])]);
  expect(held.stdout).toBe(own.stdout);
  expect(readNote(own.stdout)).toMatchObject({ size: bundle.index + 1, root: readNote(bundle.checkpoint).root });
  expect(await seenBy("eu-2")).toMatchObject({ state: "consistent" });
  expect(await lastAction(admin)).toContain("key.create");

  await restore();
  await eu1.start();
  for (const witness of ["eu-2", "eu-3"]) {
    const { checkpoint, conflictingCheckpoint } = await until(witness, "truncated");
    expect(checkpoint).toBe(own.stdout);
    expect(readNote(conflictingCheckpoint).size).toBeLessThan(bundle.index + 1);
  }
  expect(await lastAction(admin)).toEqual(["witness.alarm", "cloister/eu-1/truncated", undefined]);
  await eventually(() => /"breach":"truncated"/.test(eu3.logs));
  const listed = await eu2.run(["admin", "witness", "list"]);
  expect([listed.status, listed.stdout]).toEqual([1, expect.stringMatching(/eu-1 +truncated/)]);

  expect((await eu2.run(["admin", "witness", "reset", "eu-1"])).status).toBe(0);
  expect(await lastAction(admin, "witness.reset")).toContain("cloister/eu-1/truncated");
  const again = await cosignedBy(await turn(), 1);
  expect(readNote(again.checkpoint).lines[1]!.name).toBe("cloister-witness/eu-2");

  await restore();
  await inside(eu1, async ({ get }) => {
    const store = await get("store");
    while (readNote(await store.latestCheckpoint()).size <= again.index)
      await store.recordAction({ action: "cell.drain", name: "another history" });
  });
  await eu1.start();
  await until("eu-2", "forked");
});
