import { X509Certificate } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import type { CellConfig } from "../config/cell-schema.ts";
import { dataFolderOf } from "../config/data-folder.ts";
import { isEnrolled, loadIdentity } from "../fabric/identity.ts";
import { expiryOf, fail, ok, type Verdict, warn } from "./finding.ts";

export async function examineKeyFiles(config: CellConfig): Promise<Verdict> {
  const { keys } = dataFolderOf(config);
  if (!existsSync(keys)) return ok("There are none yet. The first start makes them.");
  const exposed: string[] = [];
  for (const name of await readdir(keys)) {
    if (!/\.(pem|json)$/.test(name)) continue;
    await readFile(join(keys, name));
    if ((await stat(join(keys, name))).mode & 0o004) exposed.push(name);
  }
  return exposed.length > 0
    ? warn(`Anyone may read ${exposed.join(", ")} in ${keys}.`, "Take that away with chmod o-r.")
    : ok(`The secret keys in ${keys} are private.`);
}

export async function examineEnrolment(config: CellConfig): Promise<Verdict[]> {
  if (!config.fabric && !(config.device && isEnrolled(config))) return [];
  const { expiresAtMs } = (await loadIdentity(config)).certificate;
  return [expiryOf("The root's certificate for this cell", expiresAtMs, "Enrol the cell again, and restart it.")];
}

export function examineTls({ http, admin, fabric }: CellConfig): Promise<Verdict[]> {
  const files = {
    "http.tls.cert": http.tls?.cert,
    "admin.tls.cert": admin?.tls?.cert,
    "fabric.tls.cert": fabric?.tls?.cert,
  };
  const verdicts = Object.entries(files).map(async ([key, file]) => {
    if (!file) return [];
    const { validFrom, validTo } = new X509Certificate(await readFile(file));
    if (Date.parse(validFrom) > Date.now())
      return [fail(`${key} is not valid until ${validFrom}.`, "Check this machine's clock, and the issuer's.")];
    return [expiryOf(key, Date.parse(validTo), `Renew ${file}, and restart the cell.`)];
  });
  return Promise.all(verdicts).then((each) => each.flat());
}
