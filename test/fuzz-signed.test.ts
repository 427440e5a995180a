// Whatever is signed or sealed: a changed input is refused in words, or says exactly what the original said.
import { createSecretKey } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { base64urlnopad } from "@scure/base";
import fc from "fast-check";
import { describe, expect, it, onTestFinished } from "vitest";
import { textOfCredential } from "../cells/device/credential.ts";
import { openDecree, signDecree } from "../cells/fabric/decree.ts";
import { envelopeOf, envelopeSchema, isSignedAs, signAs } from "../cells/fabric/signed.ts";
import { formatNoteKey, noteKey, signCheckpoint } from "../cells/proof/checkpoint.ts";
import { cosign } from "../cells/proof/cosignature.ts";
import { verify } from "../cells/proof/library.ts";
import { parseNoteKey, readNote, signerOf } from "../cells/proof/note.ts";
import { cosignersOf, openLog } from "../cells/proof/open-log.ts";
import { openPolicy } from "../cells/proof/policy-proof.ts";
import { ProofError } from "../cells/proof/proof-error.ts";
import { checkStatement } from "../cells/proof/statement.ts";
import { storyOf } from "../cells/proof/story.ts";
import { verifyBundle } from "../cells/proof/verify.ts";
import { backUp } from "../services/backup/back-up.ts";
import { checkBackup } from "../services/backup/restore.ts";
import { linesOfBackup } from "../services/cli/backup/restore.ts";
import { loadConfig } from "../services/config/load.ts";
import { createWhole } from "../services/config/whole-file.ts";
import { openCredential } from "../services/device/admission.ts";
import { sealFor } from "../services/egress/seal.ts";
import { Authority } from "../services/fabric/authority.ts";
import { verifierOf } from "../services/fabric/ed25519.ts";
import { handshake, readPacket, Seal } from "../services/fabric/seal.ts";
import { listTensors } from "../services/models/convert/safetensors.ts";
import { sha256 as hexSha256 } from "../services/models/digest.ts";
import { checkSignature, createSignature } from "../services/models/signature.ts";
import { sha256 } from "../services/store/log.ts";
import { writeCell } from "./support/cell.ts";
import { inside } from "./support/fabric.ts";
import type { Json } from "./support/fake-vendor.ts";
import { brokenJson, damaged, damagedText, reshaped, runs, unless } from "./support/fuzz.ts";
import { memoryRoot } from "./support/simulation/identities.ts";
import { newKeys, safetensors, scratchFolder } from "./support/toy-models.ts";

const { root, sign, certify } = memoryRoot();
const [eu, us] = [certify("eu-1", "eu/de"), certify("us-1", "us")];

/** `read` gives undefined for what it refuses. */
function neverMisread<Input>(
  valid: Input,
  changed: fc.Arbitrary<Input>,
  count: number,
  read: (input: Input) => unknown,
) {
  const original = read(valid);
  expect(original).toBeDefined();
  fc.assert(
    fc.property(changed, (input) => void expect(read(input) ?? original).toEqual(original)),
    runs(count),
  );
}

describe("the fabric", () => {
  it("misreads no envelope", () => {
    const envelope = envelopeOf("certificate", eu.signed);
    expect(envelopeSchema.safeParse({ ...envelope, payload: "AB==" }).success).toBe(false);
    neverMisread(envelope, reshaped(envelope), 100, (input) => {
      const { data } = envelopeSchema.safeParse(input);
      return data && isSignedAs("certificate", data, verifierOf(root)) ? data : undefined;
    });
  });

  it("misreads no decree", () => {
    const { text } = signDecree("revocations", 3, { serials: ["a", "b"] }, sign);
    neverMisread(text, brokenJson(JSON.parse(text)), 100, (input) => {
      const decree = openDecree(input, verifierOf(root));
      return typeof decree === "string" ? undefined : decree;
    });
  });

  it("misreads nothing that a cell vouches for", () => {
    const vouched = new Authority(eu, Date.now).vouch("heartbeat", { turns: 3 });
    const hearer = new Authority(us, Date.now);
    neverMisread(vouched, damaged(vouched), 100, (input) => {
      const opened = hearer.open("heartbeat", input, ({ payload }) => Buffer.from(payload).toString());
      return typeof opened === "string" ? undefined : opened;
    });
  });

  it("takes no changed credential of a device", () => {
    const { certificate, sign: own } = certify("laptop", "eu/de", { device: { user: "anna", modelKeys: [] } });
    const claim = { serial: certificate.serial, workspace: "legal", expiresAtMs: Date.now() + 900_000 };
    const key = textOfCredential(signAs("device", certificate, sign), signAs("credential", claim, own));
    const authority = new Authority(eu, Date.now);
    expect(openCredential(authority, key)).toEqual({ certificate, claim });
    fc.assert(
      fc.property(damagedText(key), (input) => openCredential(authority, input) === undefined),
      runs(60),
    );
  });

  it("opens no changed frame of a link, and still opens the true one after it", () => {
    const link = "0123456789abcdef01234567";
    const [caller, callee] = [handshake(eu, link, "i", us.certificate.sealKey), handshake(us, link, "i")];
    callee.recv(caller.send());
    caller.recv(callee.send());
    const frame = new Seal(link, caller).seal(Buffer.from("A frame"));
    const property = fc.property(damaged(frame), (input) => {
      const [seal, packet] = [new Seal(link, callee), readPacket(input)];
      // The switchboard hands a link only its own frames.
      if (packet?.link === link && packet.kind === frame[0]) expect(seal.open(packet)).toBe("forged");
      expect(String(seal.open(readPacket(frame)!))).toBe("A frame");
    });
    fc.assert(property, runs(100));
  });
});

it("misreads no sealed thinking", () => {
  const seal = sealFor(createSecretKey(Buffer.alloc(32)), "vendor", "anna");
  const signature = seal.close("A thought");
  neverMisread(signature, damagedText(signature), 100, seal.open);
});

describe("the verifier", () => {
  const witness = { cell: "us-1", publicKey: base64urlnopad.decode(us.certificate.signingKey) };
  const key = noteKey("cloister/eu-1", base64urlnopad.decode(eu.certificate.signingKey));
  const { bundle, trust } = JSON.parse(readFileSync(new URL("vectors/bundle-v2.json", import.meta.url), "utf8"));

  it("misreads no checkpoint or cosignature", () => {
    const own = signCheckpoint({ origin: key.name, size: 12, root: sha256(key.id) }, { ...key, sign: eu.sign });
    const text = own + cosign(readNote(own).body, witness, us.sign, 1e12);
    neverMisread(text, damagedText(text), 60, (input) =>
      unless(ProofError, () => {
        const note = readNote(input);
        return [note.body, signerOf(note, [key]), cosignersOf(note, [us.certificate])];
      }),
    );
  });

  it("misreads no log key", () => {
    const text = formatNoteKey(key);
    neverMisread(text, damagedText(text), 60, (input) => unless(ProofError, () => parseNoteKey(input)));
  });

  it("gives a reason against every changed bundle", () => {
    fc.assert(
      fc.property(reshaped(bundle), (input) => !verify(input, trust).verified),
      runs(20),
    );
  });

  it("reads a changed trust file, or gives a reason", () => {
    const retired = [{ from: formatNoteKey(key), to: "", size: 1, restored: { size: 1, atMs: 1 } }];
    const full = { ...trust, revoked: ["a"], logKeys: [formatNoteKey(key)], retired };
    expect(() => openLog(bundle, { root: `${trust.root.slice(0, -1)}B` })).toThrow(ProofError);
    neverMisread(full, reshaped(full), 30, (input) => unless(ProofError, () => openLog(bundle, input).root));
  });

  it("tells the story of whatever a faulty cell might sign, or gives a reason", () => {
    const [log, verified] = [openLog(bundle, trust), verifyBundle(bundle, trust)];
    const policies = new Map<string, ReturnType<typeof openPolicy>>(
      bundle.policies.map((policy: Json) => [policy.root, openPolicy(sha256, policy, log)]),
    );
    const receipts = [bundle, ...bundle.earlier].map(({ statement }) => reshaped(JSON.parse(statement)));
    const property = fc.property(fc.oneof(...receipts), (input) => {
      const statement = unless(ProofError, () => checkStatement(JSON.stringify(input), log, policies));
      if (statement) expect(storyOf({ ...verified, statement })).not.toEqual([]);
    });
    fc.assert(property, runs(300));
  });
});

describe("a model's files", () => {
  /** A refusal begins with the file's name. */
  function refusal(error: Error): undefined {
    if (error.constructor !== Error || !error.message.startsWith("FILE")) throw error;
  }

  it("are never misread from their signature", () => {
    const { privateKey, publicKey } = newKeys();
    const files = new Map(["model.gguf", "docs/LICENSE"].map((name) => [name, hexSha256(name)]));
    const text = createSignature("toy", { files, ignored: [".git"] }, privateKey);
    neverMisread(text, brokenJson(JSON.parse(text)), 100, (input) => {
      try {
        return checkSignature("FILE", Buffer.from(input), [publicKey]);
      } catch (error) {
        return refusal(error as Error);
      }
    });
  });

  it("name no tensor that lies outside them", async () => {
    const path = join(scratchFolder(), "model.safetensors");
    const valid = safetensors({ a: { shape: [2], values: [1, 2] }, b: { shape: [1, 1], values: [3] } });
    const withHeader = (header: unknown) => {
      const [text, length] = [Buffer.from(JSON.stringify(header)), Buffer.alloc(8)];
      length.writeUInt32LE(text.length);
      return Buffer.concat([length, text, valid.subarray(-12)]);
    };
    writeFileSync(path, withHeader({ a: { dtype: "F32", shape: [1], data_offsets: [400, 4] } }));
    await expect(listTensors("FILE", path)).rejects.toThrow("ends before it begins");
    const files = fc.oneof(damaged(valid), reshaped(JSON.parse(String(valid.subarray(8, -12)))).map(withHeader));
    const property = fc.asyncProperty(files, async (file) => {
      writeFileSync(path, file);
      for (const { start, bytes } of (await listTensors("FILE", path).catch(refusal)) ?? [])
        expect(bytes >= 0 && start + bytes <= file.length).toBe(true);
    });
    await fc.assert(property, runs(60));
  });
});

it("takes no changed backup, and says in its own words what is wrong", async () => {
  const cell = await writeCell();
  onTestFinished(() => cell.stop());
  await inside(cell, async ({ get }) => (await get("keys")).create({ user: "anna", workspace: "legal" }));
  const [config, file] = [await loadConfig(cell.config), join(cell.folder, "cell.backup")];
  const header = await backUp(config, false, async (bytes) => void (await createWhole(file, bytes)));
  const zipped = readFileSync(file);
  const text = String(gunzipSync(zipped));
  const lines = text.trim().split("\n");
  const textOf = (values: unknown) => [values].flat().map((line) => `${JSON.stringify(line)}\n`);
  const backups = fc.oneof(
    damaged(zipped),
    damaged(text).map((bytes) => gzipSync(bytes)),
    reshaped(lines.map((line) => JSON.parse(line))).map((values) => gzipSync(textOf(values).join(""))),
  );
  const causes =
    /cut short|is damaged|changed after it was signed|not a backup|after its end|not UTF-8|newer Cloister|and cell\.id is/;
  const property = fc.asyncProperty(backups, async (bytes) => {
    writeFileSync(file, bytes);
    const read = await checkBackup(config, linesOfBackup(file)).catch((error: Error) => error);
    if (read instanceof Error) expect(read.message).toMatch(causes);
    else expect(read).toEqual(header);
  });
  await fc.assert(property, runs(12));
});
