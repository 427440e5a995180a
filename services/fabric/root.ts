import { createPrivateKey, generateKeyPairSync, randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { type Certificate, certificateSchema, enrolmentSchema, kindOf } from "../../cells/fabric/certificate.ts";
import { openDecree, revocationsSchema, type SignedDecree, signDecree } from "../../cells/fabric/decree.ts";
import type { DecreeKind } from "../../cells/fabric/head.ts";
import { payloadOf, type Sign, signAs } from "../../cells/fabric/signed.ts";
import { envelopeText } from "../../cells/proof/bundle.ts";
import { originOf } from "../../cells/proof/checkpoint.ts";
import { keysOf } from "../../cells/proof/succession.ts";
import { readJsonFile } from "../config/json-file.ts";
import { readTextFile } from "../config/text-file.ts";
import { UsageError } from "../config/usage-error.ts";
import { createWhole, replaceWhole } from "../config/whole-file.ts";
import { tryLock } from "../store/locks.ts";
import { maxDecreeMb } from "./charter.ts";
import { rawKeyOf, signerOf, verifierOf } from "./ed25519.ts";
import { type Grant, grantSchema, textOfGrant } from "./identity.ts";

const keyFile = "root.pem";

/** `successors` show that a log key follows from one that was certified before. */
export const requestSchema = enrolmentSchema.extend({ successors: z.array(envelopeText).max(1000).optional() });

export type EnrolmentRequest = z.output<typeof requestSchema>;

/** Returns the public key. */
export async function createRoot(folder: string): Promise<string> {
  const { privateKey } = generateKeyPairSync("ed25519");
  if (!(await createWhole(join(folder, keyFile), privateKey.export({ type: "pkcs8", format: "pem" }))))
    throw new Error(`${folder} already holds a root key, which was left as it is.`);
  const root = rawKeyOf(privateKey);
  await writeTrust(folder, root, []);
  return root;
}

/** All that an auditor needs, to verify any cell's receipts. */
function writeTrust(folder: string, root: string, revoked: string[]): Promise<void> {
  return replaceWhole(join(folder, "trust.json"), `${JSON.stringify({ root, revoked })}\n`);
}

/** One command at a time, so that no version is signed twice. */
export async function withRoot<Result>(folder: string, use: (root: Root) => Promise<Result>): Promise<Result> {
  if (!existsSync(join(folder, keyFile)))
    throw new UsageError(`${folder} holds no root key. Make one with \`cloister fabric init --root DIR\`.`);
  const lock = tryLock(folder, "lock", 60_000);
  if (!lock) throw new Error(`Another command is using ${folder}.`);
  try {
    return await use(new Root(folder, await readTextFile(join(folder, keyFile), 1)));
  } finally {
    lock.close();
  }
}

/** The root's folder: its key, the certificates that it has issued, and the last that it signed of each decree. */
export class Root {
  readonly publicKey: string;
  readonly #folder: string;
  readonly #sign: Sign;

  constructor(folder: string, pem: string) {
    const key = createPrivateKey(pem);
    [this.#folder, this.publicKey, this.#sign] = [folder, rawKeyOf(key), signerOf(key)];
  }

  /** Oldest first. */
  async certificates(): Promise<(Certificate & { revoked: boolean })[]> {
    const folder = join(this.#folder, "cells");
    const revoked = new Set(await this.revokedSerials());
    const all: (Certificate & { revoked: boolean })[] = [];
    for (const name of existsSync(folder) ? await readdir(folder) : []) {
      if (!/^[^.].*\.json$/.test(name)) continue;
      const certificate = payloadOf(
        (await readJsonFile(join(folder, name), grantSchema, "a certificate")).certificate,
        certificateSchema,
      );
      all.push({ ...certificate, revoked: revoked.has(certificate.serial) });
    }
    return all.sort((one, other) => one.issuedAtMs - other.issuedAtMs);
  }

  async revokedSerials(): Promise<string[]> {
    const last = await this.last("revocations");
    return last ? revocationsSchema.parse(last.body).serials : [];
  }

  async certify({ successors = [], ...asked }: EnrolmentRequest, lifetimeMs: number): Promise<Grant> {
    for (const issued of await this.certificates()) {
      if (issued.revoked && (issued.signingKey === asked.signingKey || issued.sealKey === asked.sealKey))
        throw new Error("This request's keys have been revoked. Make a new request on the cell.");
      const inForce = !issued.revoked && issued.expiresAtMs > Date.now();
      const succeeded =
        successors.length > 0 &&
        keysOf(originOf(issued.cell), new Set([issued.logKey]), successors).at(-1)?.text === asked.logKey;
      const differs =
        issued.device?.user !== asked.device?.user
          ? "user"
          : (["cell", "region", "clearance", "logKey"] as const).find(
              (key) => issued[key] !== asked[key] && !(key === "logKey" && succeeded),
            );
      // The old certificate would stay good beside the new one.
      if (inForce && issued.cell.toLowerCase() === asked.cell.toLowerCase() && differs) {
        const how = differs === "logKey" ? "log" : differs === "cell" ? "spelling" : differs;
        throw new Error(
          `${issued.cell} is already enrolled, with another ${how}. Give this cell its own id, or first run \`cloister fabric revoke ${issued.cell}\`.`,
        );
      }
    }
    const [serial, issuedAtMs] = [randomBytes(12).toString("hex"), Date.now()];
    const certificate: Certificate = { ...asked, serial, issuedAtMs, expiresAtMs: issuedAtMs + lifetimeMs };
    const grant = { root: this.publicKey, certificate: signAs(kindOf(asked), certificate, this.#sign) };
    await replaceWhole(join(this.#folder, "cells", `${asked.cell}.${serial}.json`), textOfGrant(grant));
    return grant;
  }

  async last(kind: DecreeKind): Promise<SignedDecree | undefined> {
    const file = join(this.#folder, `${kind}.signed.json`);
    if (!existsSync(file)) return undefined;
    const decree = openDecree(await readTextFile(file, maxDecreeMb), verifierOf(this.publicKey));
    if (typeof decree === "string") throw new UsageError(`${file} is damaged. Restore it from a backup.`);
    return decree;
  }

  /** A copy of this folder may have signed what the fabric holds. */
  async learn(decree: SignedDecree | undefined): Promise<void> {
    if (!decree) return;
    const last = await this.last(decree.kind);
    if (decree.version < (last?.version ?? 0) || decree.text === last?.text) return;
    const own = decree.kind === "revocations" ? await this.revokedSerials() : [];
    await this.#keep(decree);
    if (own.length > 0) await this.revoke(own);
  }

  async revoke(serials: string[]): Promise<SignedDecree> {
    return this.decree("revocations", { serials: [...new Set([...(await this.revokedSerials()), ...serials])] });
  }

  /** The next version, or the last one if it says the same. */
  async decree(kind: DecreeKind, body: object): Promise<SignedDecree> {
    const last = await this.last(kind);
    const next = signDecree(kind, (last?.version ?? 0) + 1, body, this.#sign);
    if (next.digest === last?.digest) return last;
    await this.#keep(next);
    return next;
  }

  async #keep({ kind, text }: SignedDecree): Promise<void> {
    await replaceWhole(join(this.#folder, `${kind}.signed.json`), text);
    if (kind === "revocations") await writeTrust(this.#folder, this.publicKey, await this.revokedSerials());
  }
}
