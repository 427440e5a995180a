import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import type { Policy } from "../cells/policy/policy.ts";
import { checkAgreement } from "../cells/proof/agreement.ts";
import { verify } from "../cells/proof/library.ts";
import { openLog } from "../cells/proof/open-log.ts";
import { partsOf } from "../cells/proof/policy-parts.ts";
import { type OpenPolicy, openPolicy } from "../cells/proof/policy-proof.ts";
import { runChat } from "../cells/turn/chat.ts";
import type { JournalEntry } from "../cells/turn/ports.ts";
import { beginTurn } from "../cells/turn/turn.ts";
import { policyEvidence } from "../services/proof/policy-evidence.ts";
import { sha256 } from "../services/store/log.ts";
import { cloister } from "./support/cell.ts";
import { inside } from "./support/fabric.ts";
import type { Json } from "./support/fake-vendor.ts";
import { provenFabric } from "./support/proof.ts";
import { user } from "./support/receipts.ts";
import { requestOf } from "./support/scripted.ts";

let world: Awaited<ReturnType<typeof provenFabric>>;
let bundle: Json;

beforeAll(async () => {
  world = await provenFabric();
  bundle = await world.fullSession();
});
afterAll(() => world.stop());

const reasonAgainst = (changed: unknown, demands = {}) =>
  (verify(changed, world.trust, demands) as { reason?: string }).reason;

describe("a session's bundle", () => {
  it("tells its story to someone who holds only the root's key", () => {
    const { story } = verify(bundle, world.trust, { witnesses: 1 }) as { story: string[] };
    for (const sentence of [
      "3 receipts are one session's history",
      "1 EMAIL",
      "It was given: document",
      "was NEGATIVE",
      "A person approved exactly this call",
      'The question was: "Greet dora@example.org."',
      'The answer was: "Hello."',
      "certifies the cell as in eu/de",
      "the root signed as version 1",
      "witnessed by us-1",
    ])
      expect(story?.join("\n") ?? reasonAgainst(bundle)).toContain(sentence);
    expect(reasonAgainst(bundle, { witnesses: 2 })).toContain("2 are required");
  });

  it("discloses no other workspace and no name, and content only when asked", async () => {
    const session = JSON.parse(bundle.statement).predicate.session.id;
    const plain = await world.anna.call("GET", `/v1/sessions/${session}/bundle`);
    expect(reasonAgainst(plain)).toBeUndefined();
    expect(JSON.stringify(plain)).not.toMatch(/skunkworks|orbit|\banna\b|quokka|dora@|"salt":/);
  });

  type Path = (string | number)[];
  const pathsOf = (value: unknown, path: Path = []): Path[] =>
    typeof value === "object" && value !== null
      ? Object.entries(value).flatMap(([key, each]) => {
          const next = [...path, Array.isArray(value) ? Number(key) : key];
          return [next, ...pathsOf(each, next)];
        })
      : [];
  const at = (root: Json, path: Path) => path.reduce((value, key) => value[key], root);
  const set = (root: Json, path: Path, value: unknown) =>
    Object.assign(at(root, path.slice(0, -1)), { [path.at(-1)!]: value });

  function altered(value: Json, choice: number): Json {
    if (typeof value === "number") return value + 1 + (choice % 3);
    if (typeof value !== "string") return Array.isArray(value) ? [...value, value[0] ?? "x"] : { ...value, more: 1 };
    const place = choice % value.length;
    return value.slice(0, place) + (value[place] === "A" ? "B" : "A") + value.slice(place + 1);
  }

  it("fails, and names what broke, when any field is altered, dropped, reordered or swapped", () => {
    const paths = pathsOf(bundle);
    const named =
      /statement|proof|index|checkpoint|certificate|cosignature|policy|disclosed|salt|chain|seal|succession|malformed at \w|Unrecognized key|receipts/;
    const choices = fc.sample(fc.nat(), paths.length);
    const reasons = new Set<string>();
    for (const [place, path] of paths.entries()) {
      const [value, choice] = [at(bundle, path), choices[place]!];
      const apart = paths.filter(
        (other) =>
          typeof at(bundle, other) === typeof value &&
          other.some((key, depth) => depth < path.length && key !== path[depth]),
      );
      const other = apart[choice % apart.length]!;
      const changes: Record<string, (copy: Json) => unknown> = {
        altered: (copy) => set(copy, path, altered(value, choice)),
        dropped: (copy) =>
          typeof path.at(-1) === "number"
            ? at(copy, path.slice(0, -1)).splice(path.at(-1), 1)
            : set(copy, path, undefined),
        reordered: (copy) => Array.isArray(value) && at(copy, path).reverse(),
        swapped: (copy) => [set(copy, path, at(bundle, other)), set(copy, other, value)],
      };
      for (const [how, change] of Object.entries(changes)) {
        const copy = structuredClone(bundle);
        change(copy);
        if (JSON.stringify(copy) === JSON.stringify(bundle)) continue;
        const reason = reasonAgainst(JSON.parse(JSON.stringify(copy))) ?? "It verified.";
        expect(reason, `${path.join(".")} ${how}`).toMatch(named);
        reasons.add(reason.replace(/ at .*/, ""));
      }
    }
    expect(reasons.size).toBeGreaterThan(12);
  });
});

it("confirms a stateless request and its answer, on the command line", async () => {
  const { anna, vendor, fabric } = world;
  vendor.reply = () => ({ text: "Paris." });
  const body = JSON.stringify(user("Capital of France?"));
  const id = (await anna.fetch("POST", "/v1/chat/completions", body)).headers.get("x-cloister-receipt");
  const file = async (name: string, text: string) =>
    writeFile(join(fabric.root, name), text).then(() => join(fabric.root, name));
  const saved = JSON.stringify(await anna.call("GET", `/v1/receipts/${id}?disclose=true`), null, 2).replaceAll(
    "\n",
    "\r\n",
  );
  const command = [
    "verify",
    await file("bundle", `\ufeff${saved}`),
    "--trust",
    join(fabric.root, "trust.json"),
    "--input",
    await file("input", body),
  ];
  expect((await cloister([...command, "--output", await file("output", "Paris.\n")])).stdout).toContain(
    'The answer was: "Paris."',
  );
  expect(await cloister([...command, "--output", await file("output", "Lyon.")])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("disclosed output"),
  });
  expect((await fabric.cells["us-1"].get(`/v1/receipts/${id}?disclose=true`)).status).toBe(421);
});

it("rejects the receipt of a cell that was built to relay a confidential turn, however it covers that up", async () => {
  const secret = "VS-NfD\nThe merger closes in May.";
  const body = JSON.stringify(user(secret));
  await inside(world.fabric.cells["eu-1"], async ({ get }) => {
    const [honest, store] = [await get("cell"), await get("store")];
    const [signed, principal] = [honest.policy(), await store.principalOf("legal", "anna")];

    async function relayed(policy: Policy, cover = (statement: string) => statement, disclosed = false) {
      const covered = (entry: JournalEntry) => ({ ...entry, statement: cover(entry.statement) });
      const journal = {
        ...honest.journal,
        open: async () => {},
        close: (entry: JournalEntry) => honest.journal.close(covered(entry)),
      };
      const turn = beginTurn(
        { ...honest, policy: () => policy, journal },
        { principal, key: null, via: "test", signal: new AbortController().signal },
      );
      turn.input = honest.saltedDigest(body);
      const before = world.vendor.requests.length;
      await store.keepEvidence(policyEvidence(policy));
      for await (const _ of runChat(turn, "frontier", requestOf(secret)));
      expect([turn.candidate?.route, world.vendor.requests.length - before]).toEqual(["relay", 1]);
      const { bundle } = (await store.findLeaf(turn.id, { disclose: { readable: [] } }))!;
      return reasonAgainst(bundle, disclosed ? { input: Buffer.from(body) } : {});
    }

    const lax = { ...signed, relayUpTo: "secret" };
    const asSigned = (statement: string) => statement.replace(partsOf(lax).root, partsOf(signed).root);
    const strict = (statement: string) => asSigned(statement).replace('"relayUpTo":"secret"', '"relayUpTo":"internal"');
    expect(await relayed(lax)).toContain("not signed by the root");
    expect(await relayed(lax, asSigned)).toContain("differ on what may be relayed");
    expect(await relayed(lax, strict)).toContain("does not follow from its facts");
    expect(
      await relayed(lax, (text) => strict(text).replace('"label":"confidential","cell"', '"label":"internal","cell"')),
    ).toContain("lower label");
    expect(
      await relayed(lax, (text) => strict(text).replaceAll('"label":"confidential"', '"label":"internal"'), true),
    ).toContain("question is marked confidential");
    const blind = { ...signed, findMarking: (_: string, label: string) => label };
    expect(await relayed(blind, (text) => text.replace('"region":"eu/de"', '"region":"eu/fr"'))).toContain(
      "the cell's certificate differ",
    );
  });
});

it("tells where a turn ran by the certificate of its time, and needs none from before the cell joined", () => {
  const statement: Json = JSON.parse(bundle.statement);
  const log = openLog(bundle, world.trust);
  const policies = new Map<string, OpenPolicy>(
    bundle.policies.map((each: Json) => [each.root, openPolicy(sha256, each, log)]),
  );
  const before = { ...statement.predicate, startedAtMs: statement.predicate.startedAtMs - 3_600_000 };
  expect(() => checkAgreement(before, log, policies)).toThrow("no certificate for the time");
  checkAgreement(before, { ...log, trustedAsItIs: true }, policies);
  expect(verify(bundle, world.trust)).toMatchObject({
    certified: { region: "eu/de" },
    earlier: [{ certified: { region: "eu/de" } }, {}],
  });
});
