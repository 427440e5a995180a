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

it("refuses a home outside the pin", () => {
  expect(withHomes(policyOf({ residency: ["eu"], home: "us" }), undefined, cells).problems).toHaveLength(1);
});
