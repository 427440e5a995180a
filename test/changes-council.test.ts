import { afterAll, beforeAll, expect, it } from "vitest";
import { type Person, people, playedBy } from "./support/assistant.ts";
import { eventually, type TestCell, writeCell } from "./support/cell.ts";
import { type FakeVendor, startFakeVendor } from "./support/fake-vendor.ts";

let cell: TestCell;
let vendor: FakeVendor;
let anna: Person;

beforeAll(async () => {
  vendor = await startFakeVendor();
  cell = await writeCell({ cell: playedBy(vendor) });
  ({ anna } = await people(cell, "anna"));
  await cell.start();
});

afterAll(() => Promise.all([cell.stop(), vendor.close()]));

const answer = (path: string, tries: number) =>
  `title: Try again\nsummary: It retries.\npatch:\n\`\`\`diff\n--- a/${path}\n+++ b/${path}\n@@ -7,9 +7,9 @@\n // Retries\n-tries = 1\n+tries = ${tries}\n\`\`\`\nbuild: npm test`;

/** The engineer gives these answers in turn, and then the last again. */
async function run(...answers: string[]) {
  vendor.reply = ({ body }) => {
    const prompt = JSON.stringify(body.messages);
    if (!prompt.includes("You review")) return { text: (answers.length > 1 ? answers.shift() : answers[0])! };
    return {
      text: prompt.includes("tries = 3")
        ? "findings: No back-off.\nverdict: approve"
        : "findings: Too few.\nverdict: revise",
    };
  };
  const files = [{ name: "src/retry.py", text: "// Retries\ntries = 1\nwait = 5\n" }];
  const request = { council: "change-proposal", task: "Retry three times.", files, label: "confidential" };
  const { id, error } = await anna.call("POST", "/v1/council-runs", request);
  expect(error).toBeFalsy();
  return eventually(async () => {
    const now = await anna.call("GET", `/v1/council-runs/${id}`);
    return ["queued", "running"].includes(now.status) ? undefined : now;
  });
}

it("keeps nothing of a run whose every diff leaves the folder", async () => {
  expect(await run(answer("../retry.py", 3))).toMatchObject({
    status: "failed",
    error: { message: expect.stringContaining("`..`") },
  });
  expect((await anna.call("GET", "/v1/changes")).changes).toEqual([]);
});

it("recovers from an unusable diff, revises after a review, and leaves the decision to people", async () => {
  const { calls, result } = await run(answer(".git/config", 2), answer("src/retry.py", 2), answer("src/retry.py", 3));
  expect(calls.slice(0, 2)).toMatchObject([{ status: "invalid" }, { status: "valid", attempt: "final_only" }]);
  const change = await anna.call("GET", `/v1/changes/${result.artifacts[0].id}`);
  expect(change).toMatchObject({ title: "Try again", status: "proposed", label: "confidential", decisions: [] });
  const { patch, via, build, findings, evidence } = change.revision;
  expect([via, build]).toEqual(["council", "npm test"]);
  expect(patch).toContain("@@ -1,3 +1,3 @@\n // Retries\n-tries = 1\n+tries = 3\n wait = 5\n");
  expect(findings).toEqual(Array(2).fill({ severity: "note", text: expect.stringContaining("No back-off.") }));
  expect(evidence).toContainEqual({ kind: "receipt", text: calls.at(-1).receipt });
});

it("takes no patch that does not match the attached file", async () => {
  const { status, error } = await run(answer("src/retry.py", 3).replace("tries = 1", "tries = 0"));
  expect([status, error.message]).toEqual(["failed", expect.stringContaining("does not match")]);
});
