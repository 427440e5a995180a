import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { credentialMs, textOfCredential } from "../cells/device/credential.ts";
import { verifyJournal } from "../cells/device/verify.ts";
import { withHomes } from "../cells/fabric/homes.ts";
import { signAs } from "../cells/fabric/signed.ts";
import { policySchema } from "../cells/policy/schema.ts";
import { verify } from "../cells/proof/library.ts";
import type { ShownMessage } from "../cells/session/parts.ts";
import { welcome } from "../cells/workspace/welcome.ts";
import type { Composition } from "../services/compose.ts";
import { loadConfig, parseConfig } from "../services/config/load.ts";
import { deviceDoor } from "../services/device/door.ts";
import { exportJournal } from "../services/device/export.ts";
import { headOf, openDeviceJournal, resetHead, takeIn } from "../services/device/heads.ts";
import { journalTurn } from "../services/device/journal.ts";
import { checkedDecree } from "../services/device/standing.ts";
import { syncDevice } from "../services/device/sync.ts";
import { acceptGrant, loadIdentity, requestEnrolment } from "../services/fabric/identity.ts";
import { withRoot } from "../services/fabric/root.ts";
import { Person, playedBy } from "./support/assistant.ts";
import { cloister, eventually, legal, TestCell } from "./support/cell.ts";
import { inside, startFabric, type TestFabric } from "./support/fabric.ts";
import { type FakeVendor, type Json, startFakeVendor } from "./support/fake-vendor.ts";

const anna = { user: "anna", workspace: "legal" };
const folders: string[] = [];
let vendor: FakeVendor;
let fabric: TestFabric<"eu-1">;
let home: TestCell;

beforeAll(async () => {
  vendor = await startFakeVendor();
  const workspaces = [legal, { ...legal, id: "board", label: "secret" }];
  fabric = await startFabric({ "eu-1": { cell: playedBy(vendor) } }, { workspaces });
  home = fabric.cells["eu-1"];
});

afterAll(() =>
  Promise.all([fabric.stop(), vendor.close(), ...folders.map((folder) => rm(folder, { recursive: true }))]),
);

const trust = async () => JSON.parse(await readFile(join(fabric.root, "trust.json"), "utf8"));

async function enrolled(id: string, { region = "eu/de", lifetimeMs = 86_400_000 } = {}) {
  const device = new TestCell(await mkdtemp(join(tmpdir(), "cloister-device-")));
  folders.push(device.folder);
  const cell = { id, region, clearance: "confidential", tier: "full" };
  await writeFile(device.config, stringify({ cell, device: { user: "anna", fabric: home.url } }));
  const config = await loadConfig(device.config);
  await inside(device, async ({ get }) => {
    const asked = await requestEnrolment(config, await (await get("store")).verifierKey());
    await withRoot(fabric.root, async (root) => {
      await acceptGrant(config, await root.certify(asked, lifetimeMs));
      await (await get("standing"))!.adopt((await root.last("policy"))!);
    });
  });
  return device;
}

const relayed = async (parts: Composition, workspace = "legal") =>
  new Person(home, (await deviceDoor(parts, { ...anna, workspace })).key);

const parts: ShownMessage["parts"] = [
  { type: "thinking", text: "The pump, perhaps." },
  { type: "tool_call", id: "1", name: "device.read", arguments: "{}" },
  {
    type: "tool_result",
    callId: "1",
    status: "success",
    verdict: "NEUTRAL",
    reason: "label",
    text: "91 C",
    untrusted: true,
    changed: false,
  },
  { type: "text", text: "The pump is hot." },
];

async function record(on: Composition, id: string, message: Partial<ShownMessage> = {}) {
  const principal = await (await on.get("store")).principalOf("legal", "anna");
  const whole = {
    id,
    parts,
    status: "completed",
    model: "tiny",
    route: "local",
    label: "internal",
    receipts: [],
    ...message,
  };
  await journalTurn(on, {
    principal,
    session: "s",
    question: "Which fails?",
    message: whole as ShownMessage,
    relayed: false,
  });
}

const exported = (on: Composition): Promise<Json> => exportJournal(on, { words: true });

it.each([
  ["fabric: { nats: ['nats://127.0.0.1:1'] }", "is not for a device"],
  ["providers: [{ name: p, kind: openai, url: 'https://vendor.example/v1', keyEnv: K }]", "a device never calls one"],
])("refuses a device with %s", (line, message) =>
  expect(() => parseConfig("cell.yaml", `cell: { id: d }\ndevice: {}\n${line}`)).toThrow(message),
);

describe("a device's credential", () => {
  it("stands for its user, no higher than the device's clearance", async () => {
    const owner = new Person(home, home.key);
    await owner.upload("plan.txt", "The codeword is heron.", "label=secret");
    await inside(await enrolled("cap"), async (device) => {
      const person = await relayed(device);
      vendor.reply = () => ({ text: "Hello." });
      const { receipt } = await (await person.session()).say("What is the codeword?");
      expect(JSON.stringify(vendor.requests)).not.toContain("heron");
      expect(verify(await home.json(`/v1/receipts/${receipt}`, person.key), await trust())).toMatchObject({
        verified: true,
      });
      expect((await person.call("GET", "/v1/documents")).documents).toEqual([]);

      const secret = await owner.session();
      await secret.say("What is the codeword?");
      expect(JSON.stringify(vendor.requests)).toContain("heron");
      expect(JSON.stringify(await person.call("GET", secret.path))).not.toMatch(/heron|Hello/);
      const raised = await (await person.session()).send({ text: "Hi" }, { "x-cloister-label": "secret" });
      expect(raised.code).toBe("classification_refused");
      expect((await (await relayed(device, "board")).call("GET", "/v1/sessions")).code).toBe("classification_refused");
      await expect(deviceDoor(device, { ...anna, user: "ben" })).rejects.toThrow("certified for anna");
    });
  });

  it("is refused outside the pin, stale, long-lived, or made by a cell", async () => {
    await inside(await enrolled("abroad", { region: "us" }), async (device) => {
      expect((await (await relayed(device)).call("GET", "/v1/sessions")).error.message).toContain("outside the pin");
      const [own, cell] = [await loadIdentity(device.config), await loadIdentity(await loadConfig(home.config))];
      const cases = [
        [own, own, -1],
        [own, own, 3 * credentialMs],
        [own, cell, credentialMs],
        [cell, cell, credentialMs],
      ] as const;
      for (const [{ signed, certificate }, { sign }, leftMs] of cases) {
        const claim = { serial: certificate.serial, workspace: "legal", expiresAtMs: Date.now() + leftMs };
        expect(
          (await home.get("/v1/sessions", textOfCredential(signed, signAs("credential", claim, sign)))).status,
        ).toBe(401);
      }
    });
  });
});

it("makes a device neither a member nor a home, and keeps its sessions on it", async () => {
  await inside(await enrolled("laptop"), async (device) => {
    const { authority } = (await inside(home, ({ get }) => get("fabric")))!;
    const { signed, certificate } = await loadIdentity(device.config);
    expect(authority.recognise(signed)).toBeUndefined();
    const housed = (home?: string) =>
      withHomes(policySchema.parse({ workspaces: [{ id: "w", home }] }), undefined, [certificate]);
    expect(housed().document.workspaces[0]!.home).toBeUndefined();
    expect(housed("laptop").problems).toEqual(["The home of w, laptop, is a device."]);
    expect(welcome(await device.get("cell"), anna, "assist").workspace.homes.workspace).toBe("eu-1");
  });
});

it("answers nothing once its certificate has expired", async () => {
  await inside(await enrolled("old", { lifetimeMs: -1 }), async (device) => {
    const cell = await device.get("cell");
    expect(() => welcome(cell, anna, "assist")).toThrow("has expired");
    expect((await (await relayed(device)).call("GET", "/v1/sessions")).code).toBe("unauthenticated");
  });
});

describe("the journal", () => {
  it("records each step once, from two writers, and survives erasure", async () => {
    const device = await enrolled("twice");
    await inside(device, (one) =>
      inside(device, async (other) => {
        await record(one, "m", { status: "running", parts: [...parts.slice(0, 3), { type: "text", text: "The pu" }] });
        await Promise.all([record(one, "m"), record(other, "m"), record(one, "n"), record(other, "o")]);
        const journal = await exported(one);
        const kinds = journal.entries
          .filter(({ words }: Json) => JSON.parse(words).message === "m")
          .map(({ kind }: Json) => kind);
        expect(kinds).toEqual(["question", "thinking", "tool_call", "verdict", "tool_result", "text", "outcome"]);
        const verdict: Json = verifyJournal(journal, await trust());
        expect(verdict.head.size).toBe(21);
        expect(verdict.story.join("\n")).toContain("text: The pump is hot.");

        const store = await one.get("store");
        await store.shutOut({ user: "anna" });
        await store.erase({ user: "anna" });
        const erased = await exported(one);
        expect(JSON.stringify(erased)).not.toContain("pump");
        expect(verifyJournal(erased, await trust(), verdict.head)).toMatchObject({ verified: true });
      }),
    );
  });

  it("fails once edited, reordered or shortened", async () => {
    await inside(await enrolled("edits"), async (device) => {
      await record(device, "m");
      const [short, { head }] = [await exported(device), await record(device, "n").then(() => syncDevice(device))];
      const [whole, trusted] = [await exported(device), await trust()];
      const reasonOf = (change: (entries: Json[]) => unknown, journal = structuredClone(whole)) => {
        change(journal.entries);
        return (verifyJournal(journal, trusted, head) as Json).reason;
      };
      expect(reasonOf(() => {})).toBeUndefined();
      expect(reasonOf((all) => (all[4].words = all[4].words.replace("91", "19")))).toContain("Step 5 was edited");
      expect(reasonOf((all) => (all[2].atMs += 1))).toContain("does not follow");
      expect(reasonOf((all) => all.splice(1, 2, all[2], all[1]))).toContain("out of order");
      expect(reasonOf((all) => delete all[3].words)).toContain("Words were taken out");
      expect(reasonOf((all) => all.pop())).toContain("does not end where its seal does");
      expect(reasonOf(() => {}, short)).toContain("shortened");
      expect(verifyJournal(short, trusted).verified).toBe(true);
      expect(
        verifyJournal(whole, { logKeys: [await inside(home, async ({ get }) => (await get("store")).verifierKey())] })
          .verified,
      ).toBe(false);
    });
  });

  it("is carried to a cell, whose head then tells a shortened one", async () => {
    const device = await enrolled("carried");
    const [short, whole, head] = ["short", "whole", "head"].map((name) => join(device.folder, name)) as [
      string,
      string,
      string,
    ];
    await inside(device, async (on) => {
      for (const file of [short, whole]) {
        await record(on, file);
        await writeFile(file, JSON.stringify(await exportJournal(on, { words: false })));
      }
    });
    expect((await home.run(["device", "receive", whole])).stdout).toContain("at 14 steps");
    await writeFile(head, (await home.run(["device", "heads", "carried"])).stdout);
    const checked = await cloister(["verify", short, "--trust", join(fabric.root, "trust.json"), "--head", head]);
    expect(checked).toMatchObject({ status: 1, stderr: expect.stringContaining("shortened") });
  });

  it("raises a lasting alarm at a gap and at a fork", async () => {
    const device = await enrolled("forks");
    const store = join(device.folder, "data/cloister.db");
    const backup = await readFile(store);
    const early = await inside(device, async (on) => {
      await record(on, "m");
      const early = await exported(on);
      await record(on, "n");
      expect((await syncDevice(on)).head.size).toBe(14);
      return early;
    });
    await writeFile(store, backup);
    await inside(device, (on) =>
      inside(home, async ({ get }) => {
        const [kept, { authority }] = [await get("store"), (await get("fabric"))!];
        const carry = async (journal: unknown) => takeIn(kept, openDeviceJournal(authority, journal), true);
        expect(await carry(early)).toEqual({
          cell: "forks",
          size: 14,
          hash: expect.any(String),
          atMs: expect.any(Number),
        });
        await expect(syncDevice(on)).rejects.toThrow("has a gap");
        for (const id of ["x", "y", "z"]) await record(on, id);
        await expect(syncDevice(on)).rejects.toThrow("has a gap");
        await resetHead(kept, "forks");
        await carry(early);
        await expect(syncDevice(on)).rejects.toThrow("has forked");
        expect(await headOf(kept, "forks")).toMatchObject({ size: 7, alarm: { kind: "fork" } });
      }),
    );
  });
});

it("learns a newer policy and its own revocation by syncing, and never goes back", async () => {
  await inside(await enrolled("lost"), async (device) => {
    const [standing, cell, person] = [(await device.get("standing"))!, await device.get("cell"), await relayed(device)];
    const old = (await withRoot(fabric.root, (root) => root.last("policy")))!;
    await fabric.apply({ workspaces: [{ ...legal, retentionDays: 3 }] });
    await eventually(async () => (await syncDevice(device)).adopted.length > 0);
    expect(await standing.adopt(old)).toBe(false);
    expect(cell.policy().workspaces.get("legal")!.retentionDays).toBe(3);
    expect(() => checkedDecree(old.text.replace("legal", "other"), standing.identity.root)).toThrow("was changed");

    expect((await home.run(["fabric", "revoke", "lost", "--root", fabric.root])).status).toBe(0);
    await eventually(async () => (await person.call("GET", "/v1/sessions")).code === "unauthenticated");
    await expect(syncDevice(device)).rejects.toThrow("been revoked");
    expect(() => welcome(cell, anna, "assist")).toThrow("been revoked");
  });
});
