import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { calling, Person, playedBy, stepping } from "./assistant.ts";
import { eventually, legal } from "./cell.ts";
import { startFabric } from "./fabric.ts";
import { type Json, startFakeVendor } from "./fake-vendor.ts";

export const provenPolicy = {
  markings: [{ pattern: "^VS-NfD$", label: "confidential" }],
  workspaces: [
    { ...legal, tier: "full", home: "eu-1", tools: [{ name: "drafts.write" }] },
    {
      ...legal,
      id: "skunkworks",
      home: "eu-1",
      residency: ["eu/de"],
      tools: [{ name: "orbit.launch", effect: "send" }],
    },
  ],
};

/** Two cells, of which eu-1 has a local model and a vendor. */
export async function provenFabric() {
  const vendor = await startFakeVendor();
  process.env.VENDOR_KEY = "k";
  const { providers, models } = playedBy(vendor);
  const outside = {
    name: "vendor",
    kind: "openai",
    url: vendor.url,
    apiKeyEnv: "VENDOR_KEY",
    region: "eu",
    clearance: "secret",
  };
  const cell = {
    cell: { tier: "full" },
    providers: [...providers, outside],
    models: [...models, { name: "frontier", provider: "vendor" }],
  };
  const fabric = await startFabric({ "eu-1": { cell }, "us-1": {} }, provenPolicy);
  const anna = new Person(fabric.cells["eu-1"], fabric.cells["eu-1"].key);
  const trust = JSON.parse(await readFile(join(fabric.root, "trust.json"), "utf8"));

  /** A relay, a document, a refused tool and an approved one: every kind of field that a bundle has. */
  async function fullSession(): Promise<Json> {
    await anna.upload("lease.txt", "The rent of the quokka warehouse is 4,200 euros.");
    const chat = await anna.session("agent");
    vendor.reply = () => ({ text: "Hello." });
    await chat.say("Greet dora@example.org.", { model: "frontier" });
    vendor.reply = stepping(calling("orbit.launch"), calling("drafts.write", { title: "Rent", text: "4,200" }));
    await chat.say("What is the rent of the quokka warehouse?");
    await chat.decide({ approve: true });
    return eventually(async () => {
      const bundle = await anna.call("GET", `${chat.path}/bundle?disclose=true`);
      return bundle.witnesses?.length > 0 || bundle.error ? bundle : undefined;
    });
  }
  return { fabric, vendor, anna, trust, fullSession, stop: () => Promise.all([fabric.stop(), vendor.close()]) };
}
