import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { CellConfig } from "../config/cell-schema.ts";
import { dataFolderOf } from "../config/data-folder.ts";
import { readTextFile } from "../config/text-file.ts";
import { UsageError } from "../config/usage-error.ts";
import { createWhole } from "../config/whole-file.ts";
import { isEnrolled, loadIdentity } from "../fabric/identity.ts";
import type { Shelf } from "../models/shelf.ts";
import { postgresPlaceOf } from "../store/postgres-place.ts";
import { deriveFrom, logKeyFiles } from "./log-key-files.ts";

/** The Ed25519 key that signs the cell's log. It is made with the log, and never made again beside an existing one. */
export async function loadLogKey(config: CellConfig): Promise<KeyObject> {
  const folder = dataFolderOf(config);
  const file = logKeyFiles(folder.keys).current;
  if (existsSync(folder.store) && !existsSync(file)) {
    throw new UsageError(`${file} is missing, and ${folder.store} was signed with it. Restore it from a backup.`);
  }
  if (config.store && !existsSync(file)) {
    const place = postgresPlaceOf(config.store);
    // A replica that shares the folder may have made both the key and the log meanwhile.
    if ((await (await import("../store/postgres.ts")).holdsLog(place)) && !existsSync(file)) {
      throw new UsageError(
        `${file} is missing, and the log in ${place.variable} was signed with it. Replicas share one identity: copy ${folder.keys} from another replica.`,
      );
    }
  }
  // Made now, so that the folder is whole whenever it is copied to another replica.
  if (config.store) await loadModelKey(folder.keys);
  return loadOrMake(file, () => generateKeyPairSync("ed25519").privateKey);
}

/** A key of 32 bytes for one purpose. Rotating the log key does not change it. */
export async function derivedKey(config: CellConfig, purpose: string): Promise<Uint8Array> {
  await loadLogKey(config);
  return deriveFrom(await readFile(logKeyFiles(dataFolderOf(config).keys).current, "utf8"), purpose);
}

/** Read anew at each call, since another process may have rotated it. */
export function currentLogKey(config: CellConfig): KeyObject {
  return createPrivateKey(readFileSync(logKeyFiles(dataFolderOf(config).keys).current));
}

function loadModelKey(keys: string): Promise<KeyObject> {
  return loadOrMake(join(keys, "model.pem"), () => generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey);
}

export async function openShelf(config: CellConfig): Promise<Shelf> {
  const folder = dataFolderOf(config);
  // A replica that lacks the cell's keys must not make a model key of its own either.
  if (config.store && process.env[config.store.postgresEnv] && !existsSync(join(folder.keys, "model.pem")))
    await loadLogKey(config);
  const signingKey = await loadModelKey(folder.keys);
  const own = createPublicKey(signingKey);
  const published = join(folder.keys, "model.pub");
  if (!existsSync(published)) await createWhole(published, own.export({ type: "spki", format: "pem" }));
  const granted = config.device && isEnrolled(config) ? (await loadIdentity(config)).certificate.device?.modelKeys : [];
  const trusted = [own, ...(await trustedModelKeys(config)), ...(granted ?? []).map((pem) => createPublicKey(pem))];
  return { modelsDir: folder.models, signingKey, trusted };
}

export function trustedModelKeys({ trust }: Pick<CellConfig, "trust">): Promise<KeyObject[]> {
  return Promise.all(
    trust.modelKeys.map(async (file) => {
      const key = parsed(file, createPublicKey, await readTextFile(file, 1));
      if (key.asymmetricKeyDetails?.namedCurve !== "prime256v1") throw new UsageError(`${file} is not a P-256 key.`);
      return key;
    }),
  );
}

async function loadOrMake(file: string, make: () => KeyObject): Promise<KeyObject> {
  if (!existsSync(file)) await createWhole(file, make().export({ type: "pkcs8", format: "pem" }));
  return parsed(file, createPrivateKey, await readFile(file, "utf8"));
}

function parsed(file: string, parse: (pem: string) => KeyObject, pem: string): KeyObject {
  try {
    return parse(pem);
  } catch {
    throw new UsageError(`${file} is not a PEM key.`);
  }
}
