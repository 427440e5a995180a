import { execFileSync } from "node:child_process";
import { afterAll, beforeAll, expect, it } from "vitest";
import { verifyBundle } from "../cells/proof/verify.ts";
import { textOf } from "../cells/session/parts.ts";
import { type Person, partsOf, people } from "./support/assistant.ts";
import { eventually, type TestCell, writeCell } from "./support/cell.ts";
import { docxOf, pdfOf } from "./support/documents.ts";
import { stateFilesOf } from "./support/inference.ts";
import { modest } from "./support/models.ts";

let cell: TestCell;
let anna: Person;
let ben: Person;

beforeAll(async () => {
  cell = await writeCell({
    models: { small: "small" },
    cell: { models: [{ name: "small", ...modest, contextTokens: 8192 }] },
  });
  ({ anna, ben } = await people(cell, "anna", "ben"));
  await cell.start();
  const lease = [
    "This lease is made between Harbour Estates and the tenant.",
    "The monthly rent of the warehouse is 7450 euros, payable in advance.",
  ];
  await anna.upload("lease.pdf", await pdfOf(lease), "label=internal&readers=anna");
  await anna.upload(
    "travel.docx",
    await docxOf([
      "Travel rules",
      "A hotel may cost at most 185 euros a night. Journeys under four hours are made by train.",
    ]),
  );
});

afterAll(() => cell.stop());

const rent = "What is the monthly rent of the warehouse?";

it.each([
  [rent, /7,?450/, { document: "lease.pdf", page: 2 }],
  ["How much may a hotel cost a night?", /185/, { document: "travel.docx" }],
])("answers %s from the right passage, and cites it", async (question, fact, citation) => {
  const message = await (await anna.session()).say(question);
  expect([textOf(message), partsOf(message, "citation")]).toMatchObject([expect.stringMatching(fact), [citation]]);
  expect(message).toMatchObject({ model: "small", provider: "llama.cpp" });
});

it("gives someone who may not read the document no trace of it, and binds none of it", async () => {
  const message = await (await ben.session()).say(`${rent} Answer in one sentence.`);
  expect(JSON.stringify(message)).not.toMatch(/7,?450|lease\.pdf|Harbour/);
  const { statement } = verifyBundle(
    await ben.call("GET", `/v1/receipts/${message.receipt}`),
    await cell.json("/v1/trust"),
  );
  expect(statement.predicate).not.toHaveProperty("bound");
});

it("writes a plan in its fixed form", async () => {
  const [plan] = (await (await ben.session("plan")).say("Book a room for Tuesday's meeting, in two short steps."))
    .parts;
  expect(plan).toMatchObject({
    type: "plan",
    goal: expect.any(String),
    steps: expect.arrayContaining([{ title: expect.any(String) }]),
  });
});

it.runIf(process.platform === "linux")(
  "drops what the model has evaluated for sessions once they are deleted",
  async () => {
    const pid = Number(execFileSync("pgrep", ["-P", String(cell.pid)], { encoding: "utf8" }));
    expect(stateFilesOf(pid)).not.toEqual([]);
    for (const person of [anna, ben]) {
      for (const { id } of (await person.call("GET", "/v1/sessions")).sessions)
        await person.call("DELETE", `/v1/sessions/${id}`);
    }
    await eventually(() => stateFilesOf(pid).length === 0);
  },
);
