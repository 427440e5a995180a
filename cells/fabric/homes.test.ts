import { expect, it } from "vitest";
import { policySchema } from "../policy/schema.ts";
import { withHomes } from "./homes.ts";

const cells = ["us", "eu/de", "eu/fr"].map((region) => ({ cell: region.slice(-2), region, clearance: null }));

const policyOf = (workspace: object) =>
  policySchema.parse({
    organizations: [{ id: "acme" }],
    workspaces: [{ id: "legal", organization: "acme", ...workspace }],
  });

it.each([
  ["the first cell inside the pin", {}, undefined, "de"],
  ["the one that it had", {}, "fr", "fr"],
  ["another, once the pin shuts the old one out", {}, "us", "de"],
  ["another, where the old one was never enrolled", {}, "xx", "de"],
  ["the one that is written", { home: "fr" }, "de", "fr"],
  ["none, where no cell is cleared for it", { label: "secret" }, undefined, undefined],
])("a workspace's home is %s", (_, written, before, home) => {
  const { document, problems } = withHomes(
    policyOf({ residency: ["eu"], ...written }),
    policyOf({ home: before }),
    cells,
  );
  expect([document.workspaces[0]!.home, document.organizations[0]!.home, problems]).toEqual([home, home, []]);
});

it.each([
  ["gain the one that it leaves", { home: "de" }, "fr", ["de"], 1],
  ["keep their order", { home: "fr", formerHomes: ["us"] }, "de", ["us", "fr"], 1],
  ["stay while the home does", { home: "fr", formerHomes: ["de"] }, "fr", ["de"], 0],
  ["count a return too", { home: "fr", formerHomes: ["de"] }, "de", ["de", "fr"], 1],
  ["gain no cell that was never enrolled", { home: "xx" }, "de", undefined, 0],
])("a workspace's former homes %s", (_, before, home, former, count) => {
  const { document, moves } = withHomes(policyOf({ home }), policyOf(before), cells);
  expect([document.workspaces[0]!.formerHomes, moves.length]).toEqual([former, count]);
});

it("counts losing a home as a move, and regaining it", () => {
  const lost = withHomes(policyOf({ residency: ["ue"] }), policyOf({ home: "de" }), cells);
  const regained = withHomes(policyOf({ residency: ["eu"] }), lost.document, cells);
  expect([...lost.moves, ...regained.moves].map(({ to }) => to)).toEqual(["no cell", "de"]);
});

it("refuses a home outside the pin", () => {
  expect(withHomes(policyOf({ residency: ["eu"], home: "us" }), undefined, cells).problems).toHaveLength(1);
});
