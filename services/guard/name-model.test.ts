import { expect, it } from "vitest";
import { loadNameFinder } from "./name-model.ts";

it("loads the model that ships in the package", async () => {
  const find = await loadNameFinder();
  expect(find("Call Anna Schmidt")).toEqual([{ start: 5, end: 17, type: "PERSON" }]);
});
