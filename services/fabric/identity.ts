import { createPrivateKey, generateKeyPairSync } from "node:crypto";
import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import {
  type Certificate,
  certificateEnvelope,
  certificateSchema,
  type Enrolment,
  kindOf,
  rawKeySchema,
} from "../../cells/fabric/certificate.ts";
import { envelopeSchema, isSignedAs, payloadOf } from "../../cells/fabric/signed.ts";
import type { CellConfig } from "../config/cell-schema.ts";
import { dataFolderOf } from "../config/data-folder.ts";
import { readJsonFile } from "../config/json-file.ts";
import { UsageError } from "../config/usage-error.ts";
import { replaceWhole } from "../config/whole-file.ts";
import type { Identity } from "./authority.ts";
import { fingerprintOf, rawKeyOf, signerOf, verifierOf } from "./ed25519.ts";

/** What the root hands back to a cell. */
export const grantSchema = z.object({ root: rawKeySchema, certificate: envelopeSchema });

export type Grant = z.output<typeof grantSchema>;

const secretsSchema = z.object({ signing: z.string(), seal: z.string() });

const identitySchema = grantSchema.extend(secretsSchema.shape);

function filesOf(config: CellConfig): { identity: string; pending: string } {
  const { keys } = dataFolderOf(config);
  return { identity: join(keys, "fabric.json"), pending: join(keys, "fabric.pending.json") };
}

export function textOfGrant({ root, certificate }: Grant, more: object = {}): string {
  return `${JSON.stringify({ root, certificate: certificateEnvelope(certificate), ...more }, null, 2)}\n`;
}

export function isEnrolled(config: CellConfig): boolean {
  return existsSync(filesOf(config).identity);
}

export async function loadIdentity(config: CellConfig): Promise<Identity> {
  const file = filesOf(config).identity;
  if (!existsSync(file)) {
    throw new UsageError(
      config.device
        ? `The device ${config.cell.id} is not enrolled. Carry what \`cloister device request\` prints to the root.`
        : `cell.yaml has \`fabric\`, and ${config.cell.id} is not enrolled. Run \`cloister fabric enroll --root DIR\`.`,
    );
  }
  const { signing, seal, ...grant } = await readJsonFile(file, identitySchema, "a cell's fabric identity");
  const sealSecret = Buffer.from(createPrivateKey(seal).export({ format: "jwk" }).d as string, "base64url");
  const certificate = certificateFor(config, grant);
  return {
    root: grant.root,
    certificate,
    signed: grant.certificate,
    sign: signerOf(createPrivateKey(signing)),
    sealSecret,
  };
}

/** Each enrolment has new keys, since the old ones may be the reason for it. Asking twice gives the same request. */
export async function requestEnrolment(config: CellConfig, logKey: string): Promise<Enrolment> {
  const { pending } = filesOf(config);
  if (!existsSync(pending)) {
    const pem = { type: "pkcs8", format: "pem" } as const;
    const signing = generateKeyPairSync("ed25519").privateKey.export(pem);
    await replaceWhole(
      pending,
      JSON.stringify({ signing, seal: generateKeyPairSync("x25519").privateKey.export(pem) }),
    );
  }
  const { id: cell, region = null, clearance = null } = config.cell;
  return {
    cell,
    region,
    clearance,
    ...publicKeysOf(await readJsonFile(pending, secretsSchema, "a cell's keys")),
    logKey,
    ...(config.device && { device: { user: userOf(config.device), modelKeys: [] } }),
  };
}

export async function requireSameRoot(config: CellConfig, root: string): Promise<void> {
  const file = filesOf(config).identity;
  const known = existsSync(file) ? (await readJsonFile(file, identitySchema, "a cell's fabric identity")).root : root;
  if (known === root) return;
  throw new Error(
    `${config.cell.id} is enrolled under the root ${fingerprintOf(known)}, and this is ${fingerprintOf(root)}. To leave that fabric, remove ${file}.`,
  );
}

export async function acceptGrant(config: CellConfig, grant: Grant): Promise<Certificate> {
  const { identity, pending } = filesOf(config);
  await requireSameRoot(config, grant.root);
  const certificate = certificateFor(config, grant);
  const secrets = existsSync(pending) ? await readJsonFile(pending, secretsSchema, "a cell's keys") : undefined;
  const keys = secrets && publicKeysOf(secrets);
  if (keys?.signingKey !== certificate.signingKey || keys.sealKey !== certificate.sealKey)
    throw new Error(
      "This certificate answers no open request of this cell. Make one with `cloister fabric request` or `cloister device request`.",
    );
  await replaceWhole(identity, textOfGrant(grant, secrets));
  await rm(pending);
  return certificate;
}

function userOf({ user }: NonNullable<CellConfig["device"]>): string {
  if (user === undefined) throw new UsageError("Say whose device this is with `device.user` in cell.yaml.");
  return user;
}

function publicKeysOf({ signing, seal }: z.output<typeof secretsSchema>): Pick<Enrolment, "signingKey" | "sealKey"> {
  return { signingKey: rawKeyOf(createPrivateKey(signing)), sealKey: rawKeyOf(createPrivateKey(seal)) };
}

function certificateFor({ cell, device }: CellConfig, { root, certificate: signed }: Grant): Certificate {
  const kind = (["certificate", "device"] as const).find((each) => isSignedAs(each, signed, verifierOf(root)));
  if (!kind) throw new UsageError("The certificate was changed after the root signed it.");
  const certificate = payloadOf(signed, certificateSchema);
  if (kindOf(certificate) === "device" && !device)
    throw new UsageError(
      "This is a device's certificate, and cell.yaml has no `device`. A device cannot join a fabric.",
    );
  if (device && kind !== "device") throw new UsageError("This is a cell's certificate, and cell.yaml has `device`.");
  if (device?.user !== certificate.device?.user)
    throw new UsageError(`device.user must be ${certificate.device?.user}, whom the root certified.`);
  const claims = { id: certificate.cell, region: certificate.region, clearance: certificate.clearance };
  for (const key of ["id", "region", "clearance"] as const) {
    if ((cell[key] ?? null) === claims[key]) continue;
    throw new UsageError(
      `cell.${key} is ${cell[key] ?? "not set"}, and the root certified ${claims[key] ?? "none"}. Set it back, or revoke the cell and enrol it again.`,
    );
  }
  return certificate;
}
