import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Certificate, Enrolment } from "../../../cells/fabric/certificate.ts";
import { decreeKinds } from "../../../cells/fabric/head.ts";
import type { CellConfig } from "../../config/cell-schema.ts";
import { readJsonFile } from "../../config/json-file.ts";
import { UsageError } from "../../config/usage-error.ts";
import { fingerprintOf } from "../../fabric/ed25519.ts";
import {
  acceptGrant,
  grantSchema,
  isEnrolled,
  loadIdentity,
  requestEnrolment,
  requireSameRoot,
  textOfGrant,
} from "../../fabric/identity.ts";
import { createRoot, type EnrolmentRequest, type Root, requestSchema, withRoot } from "../../fabric/root.ts";
import { trustedModelKeys } from "../../keys/signing-keys.ts";
import { dayOf } from "../../quota/periods.ts";
import { withCell } from "../cell.ts";
import { confirm } from "../confirm.ts";
import { type CellOption, configOf } from "../home.ts";
import { countOf } from "../numbers.ts";
import { print, printJson, say } from "../output.ts";
import { stopSignals } from "../stop-signals.ts";
import { table } from "../table.ts";

type Options = CellOption & { root: string; json?: true };

const pollMs = 500;

const aGrant = "what `cloister fabric enroll --request` prints";

export async function init({ root: folder, json }: Options): Promise<void> {
  const root = await createRoot(folder);
  if (json) return printJson({ root, fingerprint: fingerprintOf(root) });
  print(`Made the root ${fingerprintOf(root)} in ${folder}.`);
  say(
    "Whoever holds this folder governs the fabric. Keep it offline, with a backup. Its trust.json is public, and for auditors.",
  );
}

export async function enroll(
  options: Options & { request?: string; modelKey?: string[]; days: string; yes?: true },
): Promise<void> {
  const lifetimeMs = (countOf("--days", options.days) as number) * 86_400_000;
  if (options.request !== undefined) {
    const asked = await readJsonFile(options.request, requestSchema, "what `cloister fabric request` prints");
    if (options.modelKey && !asked.device) throw new UsageError("--model-key is only for a device's request.");
    // Which models to trust is the root's choice, whatever the request says.
    if (asked.device) asked.device.modelKeys = await pemsOf(options.modelKey);
    await confirm(`Certify ${describe(asked)}, with the keys ${keysOf(asked)}?`, options.yes ?? false);
    return print((await withRoot(options.root, (root) => grantFile(root, asked, lifetimeMs))).trimEnd());
  }
  const config = await configOf(options);
  if (config.device || options.modelKey) throw new UsageError("Enrol a device by its request, with --request FILE.");
  await withRoot(options.root, async (root) => {
    await requireSameRoot(config, root.publicKey);
    const grant = await root.certify(await requestOf(config), lifetimeMs);
    report(await acceptGrant(config, grant), root.publicKey, config, options.json);
  });
}

async function pemsOf(modelKeys: string[] = []): Promise<string[]> {
  if (modelKeys.length > 8) throw new UsageError("--model-key takes at most 8 files.");
  const keys = await trustedModelKeys({ trust: { modelKeys } });
  return keys.map((key) => key.export({ type: "spki", format: "pem" }) as string);
}

/** A device has no NATS to learn from, so the root's decrees travel with its certificate. */
async function grantFile(root: Root, asked: EnrolmentRequest, lifetimeMs: number): Promise<string> {
  if (!asked.device) return textOfGrant(await root.certify(asked, lifetimeMs));
  if (!(await root.last("policy")))
    throw new UsageError("This root has signed no policy for the device to follow. Run `cloister fabric sign` first.");
  const decrees = (await Promise.all(decreeKinds.map((kind) => root.last(kind)))).flatMap((each) => each?.text ?? []);
  return textOfGrant(await root.certify(asked, lifetimeMs), { decrees });
}

export async function request(options: CellOption): Promise<void> {
  const asked = await requestOf(await configOf(options));
  print(JSON.stringify(asked, null, 2));
  say(`This asks to enrol ${describe(asked)}, with the keys ${keysOf(asked)}.`);
}

export async function accept(file: string, options: CellOption & { json?: true }): Promise<void> {
  const config = await configOf(options);
  if (config.device) throw new UsageError("This cell is a device. Use `cloister device accept`.");
  const grant = await readJsonFile(file, grantSchema, aGrant);
  report(await acceptGrant(config, grant), grant.root, config, options.json);
}

/** Safe to run before every start, so that a cell in a container can be enrolled and renewed with no shell in it. */
export async function awaitCertificate(file: string, options: CellOption): Promise<void> {
  const config = await configOf(options);
  if (config.device) throw new UsageError("This cell is a device. Use `cloister device accept`.");
  // A container's first process ignores a signal that it does not handle.
  const { stop } = stopSignals();
  const said = new Set<string>();
  const sayOnce = ({ message }: Error): void => {
    if (!said.has(message)) say(message);
    said.add(message);
  };
  let asked: EnrolmentRequest | undefined;
  while (!stop.aborted) {
    if (existsSync(file)) await acceptIfNew(config, file).catch(sayOnce);
    if (isEnrolled(config) && (await loadIdentity(config).catch(sayOnce))) return;
    if (!asked) {
      asked = await requestOf(config);
      printJson(asked);
      say(`This asks to enrol ${describe(asked)}, with the keys ${keysOf(asked)}. Waiting for ${file}.`);
    }
    await sleep(pollMs);
  }
  throw new Error("Stopped before a certificate came.");
}

async function acceptIfNew(config: CellConfig, file: string): Promise<void> {
  const grant = await readJsonFile(file, grantSchema, aGrant);
  const held = await loadIdentity(config).catch(() => undefined);
  if (held && textOfGrant({ root: held.root, certificate: held.signed }) === textOfGrant(grant)) return;
  report(await acceptGrant(config, grant), grant.root, config, false);
}

export async function list({ root: folder, json }: Options): Promise<void> {
  const certificates = await withRoot(folder, (root) => root.certificates());
  if (json) return printJson({ certificates });
  const rows = certificates.map(({ cell, region, clearance, serial, expiresAtMs, revoked, device }) => {
    const state = revoked ? "revoked" : expiresAtMs < Date.now() ? "expired" : `valid until ${dayOf(expiresAtMs)}`;
    return [device ? `${cell} (device of ${device.user})` : cell, region ?? "", clearance ?? "", serial, state];
  });
  print(table([["CELL", "REGION", "CLEARANCE", "SERIAL", "STATE"], ...rows]));
}

function requestOf(config: CellConfig): Promise<EnrolmentRequest> {
  return withCell(config, async ({ get }) => {
    const store = await get("store");
    const asked = await requestEnrolment(config, await store.verifierKey());
    const successors = (await store.readEvidence("successor")).map(({ value }) => value);
    return successors.length > 0 ? { ...asked, successors } : asked;
  });
}

function report(certificate: Certificate, root: string, config: CellConfig, json: boolean | undefined): void {
  if (json) {
    printJson({ certificate, root });
    return;
  }
  print(
    `Enrolled ${describe(certificate)}, under the root ${fingerprintOf(root)}, until ${dayOf(certificate.expiresAtMs)}.`,
  );
  say(
    config.fabric
      ? "It takes effect when the cell next starts."
      : "Now put `fabric: { nats: [URL] }` in cell.yaml, in place of `policy`.",
  );
}

export function describe({ cell, region, clearance, device }: Enrolment): string {
  return `${cell}${device ? `, a device of ${device.user}` : ""}, in ${region ?? "no region"}, cleared for ${clearance ?? "the lowest label"}`;
}

const keysOf = ({ signingKey, sealKey, logKey }: Enrolment): string => fingerprintOf(signingKey, sealKey, logKey);
