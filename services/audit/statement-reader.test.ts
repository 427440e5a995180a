import { expect, it } from "vitest";
import { readStatement } from "../../cells/proof/statement.ts";
import { ask, hello, localEntry, memoryCell, scriptedModel } from "../../test/support/scripted.ts";
import { readStatementQuickly } from "./statement-reader.ts";

it("reads what the plain reader does, wherever a block of decisions seems to be", async () => {
  const { cell, journal } = memoryCell([localEntry("small", scriptedModel(hello))]);
  await ask(cell, "Hello");
  const text = journal.closed[0]!.statement;
  const texts = [
    text,
    text,
    text.replace("{", '{"decisions":[],"outcome":0,'),
    text.replace('"notice":', '"decisions":[],"notice":'),
    text.replace('"notice":', '"decisions":[],"outcome":"failed","notice":'),
    JSON.stringify(JSON.parse(text), null, 1),
  ];
  expect(texts.map(readStatementQuickly)).toEqual(texts.map(readStatement));
  expect(() => readStatementQuickly(text.replace('"kind":"route"', "kind"))).toThrow("not JSON");
});
