import { expect, it, onTestFinished } from "vitest";
import { verifyBundle } from "../cells/proof/verify.ts";
import { playedBy } from "./support/assistant.ts";
import { legal, members } from "./support/cell.ts";
import { startFabric } from "./support/fabric.ts";
import { startFakeVendor } from "./support/fake-vendor.ts";
import { startIdentityProvider } from "./support/identity.ts";
import { user } from "./support/receipts.ts";
import { Visitor } from "./support/visitor.ts";

it("vouches to other cells for a sign-in and for a token's groups", async () => {
  const [provider, vendor] = await Promise.all([startIdentityProvider({ cara: ["counsel"] }), startFakeVendor()]);
  const workspace = {
    ...legal,
    ingress: "any",
    members: [...members, { group: "counsel", clearance: "confidential" }],
  };
  const front = { oidc: provider.oidc, http: { publicUrl: "https://ai.example" } };
  const fabric = await startFabric(
    { "us-1": { cell: front }, "eu-1": { cell: playedBy(vendor) } },
    { workspaces: [workspace] },
  );
  onTestFinished(async () => void (await Promise.all([fabric.stop(), provider.close(), vendor.close()])));
  const { "us-1": us, "eu-1": eu } = fabric.cells;

  const anna = new Visitor(us.url);
  const proxied = { host: "ai.example", origin: "https://ai.example" };
  const signedIn = await anna.redeem((await us.run(["console"])).stdout, proxied);
  expect(signedIn.headers.get("set-cookie")).toMatch(/^__Host-cloister-us-1=.*; Secure/);
  expect((await anna.json("/v1/me")).workspaces).toMatchObject([{ id: "legal", address: eu.url }]);
  expect((await anna.json("/v1/admin/listModels", { cell: "eu-1" })).models).toMatchObject([{ name: "small" }]);

  for (const headers of [{}, { authorization: `Bearer ${await provider.token("cara")}` }]) {
    const answer = await anna.send("/v1/chat/completions", user("Hello"), headers);
    expect([answer.status, answer.headers.get("x-cloister-cell")]).toEqual([200, "eu-1"]);
    const bundle = await anna.json(`/v1/receipts/${answer.headers.get("x-cloister-receipt")}`, undefined, headers);
    expect(verifyBundle(bundle, await eu.json("/v1/trust")).statement.predicate).toMatchObject({
      outcome: "completed",
    });
    expect(await anna.json("/v1/usage", undefined, headers)).toMatchObject({ turns: 1, cells: ["us-1", "eu-1"] });
  }
});
