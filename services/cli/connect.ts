import { readFile } from "node:fs/promises";
import type { Who } from "../../cells/turn/site.ts";
import type { Principal } from "../../cells/turn/turn.ts";
import type { Composition } from "../compose.ts";
import { dataFolderOf } from "../config/data-folder.ts";
import { readTextFile } from "../config/text-file.ts";
import { UsageError } from "../config/usage-error.ts";
import { idOfKey } from "../keys/api-keys.ts";
import { findMember } from "../keys/members.ts";
import { servingLock, tryLock } from "../store/locks.ts";
import { withCell } from "./cell.ts";
import type { Door } from "./chat/over-http.ts";
import { startModelEarly } from "./head-start.ts";
import { type CellOption, configOf } from "./home.ts";

/** `warm` is a model that is about to be asked. */
export type Target = CellOption & { url?: string; user?: string; workspace?: string; warm?: string | undefined };

/** The cell of `--config` in this process, and who asks. */
export type Own = { parts: Composition; principal: Principal };

export type Ways = {
  /** `own` is absent with `--url`. */
  overHttp(door: Door, own?: Own): Promise<void>;
  inProcess(parts: Composition, principal: Principal): Promise<void>;
  /** The address of another cell, if a cell that is not serving would have sent this member there. */
  elsewhere?(parts: Composition, who: Who): Promise<string | undefined>;
};

const borrowedKeyMs = 24 * 3_600_000;

/** Reaches a cell as one of its members, by whichever way is open. */
export async function reachCell(target: Target, ways: Ways): Promise<void> {
  if (target.url !== undefined) return ways.overHttp(remote(target.url, target));
  const config = await configOf(target);
  const { locks, address } = dataFolderOf(config);
  // One person asks one thing at a time, and each further sequence costs memory and time to set up.
  const models = config.models.map((model) => (target.warm && model.bundle ? { sequences: 1, ...model } : model));
  await withCell({ ...config, models, logLevel: "error" }, async (parts) => {
    const { get } = parts;
    const idle = tryLock(locks, servingLock);
    idle?.close();
    const own = idle ? undefined : await readFile(address, "utf8").catch(() => undefined);
    if (!own && target.warm) await startModelEarly(parts, target.warm);
    const policy = await get("policy").catch((error: Error) => {
      throw new UsageError(`${error.message}\nMend the policy first. A running cell goes on with the last sound one.`);
    });
    const who = findMember(policy.current, target);
    const store = await get("store");
    const url = own ?? (await ways.elsewhere?.(parts, who));
    const principal = await store.principalOf(who.workspace, who.user);
    if (!url) return ways.inProcess(parts, principal);

    const key = await (await get("keys")).create({ ...who, lifetimeMs: borrowedKeyMs });
    const fabric = await get("fabric");
    // Another cell may answer, and checks the key itself. Without NATS none can.
    const announce = (): Promise<void> | undefined => fabric?.announceKey(idOfKey(key)).catch(() => {});
    await announce();
    const ownCertificate = own && config.http.tls && (await readTextFile(config.http.tls.cert, 1));
    await ways
      .overHttp({ url, key, ownCertificate }, { parts, principal })
      .finally(() => store.revokeKey(idOfKey(key)).then(announce));
  });
}

function remote(url: string, { user, workspace }: Target): Door {
  const key = process.env.CLOISTER_KEY?.trim();
  if (!/^https?:\/\//.test(url) || !URL.canParse(url)) throw new UsageError("--url takes an http or https address.");
  if (!key) throw new UsageError("--url needs a key in CLOISTER_KEY.");
  if (user || workspace) throw new UsageError("With --url, the key names the user and the workspace.");
  return { url, key };
}
