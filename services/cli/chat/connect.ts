import { readFile } from "node:fs/promises";
import { dataFolderOf } from "../../config/data-folder.ts";
import { readTextFile } from "../../config/text-file.ts";
import { UsageError } from "../../config/usage-error.ts";
import { idOfKey } from "../../keys/api-keys.ts";
import { findMember } from "../../keys/members.ts";
import { servingLock, tryLock } from "../../store/locks.ts";
import { withCell } from "../cell.ts";
import { type CellOption, configOf } from "../home.ts";
import type { Asker } from "./asker.ts";
import { askInProcess } from "./in-process.ts";

export type Target = CellOption & { url?: string; user?: string; workspace?: string };

const borrowedKeyMs = 24 * 3_600_000;

/** Asks the serving cell if there is one, so that its model is not loaded a second time. */
export async function withAsker(target: Target, use: (ask: Asker) => Promise<void>): Promise<void> {
  if (target.url !== undefined) return use(await remote(target.url, target));
  const config = await configOf(target);
  const { locks, address } = dataFolderOf(config);
  await withCell({ ...config, logLevel: "error" }, async ({ get }) => {
    const policy = await get("policy").catch((error: Error) => {
      throw new UsageError(`${error.message}\nMend the policy first. A running cell goes on with the last sound one.`);
    });
    const who = findMember(policy.current, target);
    const store = await get("store");
    const idle = tryLock(locks, servingLock);
    idle?.close();
    const url = idle ? undefined : await readFile(address, "utf8").catch(() => undefined);
    if (!url) return use(askInProcess(await get("cell"), await store.principalOf(who.workspace, who.user)));

    const key = await (await get("keys")).create({ ...who, lifetimeMs: borrowedKeyMs });
    const fabric = await get("fabric");
    // Another cell may answer, and checks the key itself. Without NATS none can.
    const announce = (): Promise<void> | undefined => fabric?.announceKey(idOfKey(key)).catch(() => {});
    await announce();
    const { askOverHttp } = await import("./over-http.ts");
    const certificate = config.http.tls && (await readTextFile(config.http.tls.cert, 1));
    await use(askOverHttp(url, key, certificate)).finally(() => store.revokeKey(idOfKey(key)).then(announce));
  });
}

async function remote(url: string, { user, workspace }: Target): Promise<Asker> {
  const key = process.env.CLOISTER_KEY?.trim();
  if (!/^https?:\/\//.test(url) || !URL.canParse(url)) throw new UsageError("--url takes an http or https address.");
  if (!key) throw new UsageError("--url needs a key in CLOISTER_KEY.");
  if (user || workspace) throw new UsageError("With --url, the key names the user and the workspace.");
  return (await import("./over-http.ts")).askOverHttp(url, key);
}
