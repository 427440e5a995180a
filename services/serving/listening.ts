import { type Admin, startAdmin } from "../admin/admin.ts";
import { capabilitiesOf } from "../capabilities.ts";
import { offersOf } from "../catalog.ts";
import type { Composition } from "../compose.ts";
import { postAddress } from "../config/address-file.ts";
import { dataFolderOf } from "../config/data-folder.ts";
import { version } from "../config/version.ts";
import { startGateway } from "../gateway/gateway.ts";

/** Opens the listeners and makes them known. When `serve` ends it drains them, until `hurry` aborts. */
export async function whileListening(
  parts: Composition,
  hurry: AbortSignal,
  serve: (url: string) => Promise<void>,
): Promise<void> {
  const { config, get } = parts;
  const context = await get("gateway");
  const { cell, running, fabric } = context;
  const [logger, presence, localModels] = [await get("logger"), await get("presence"), await get("localModels")];
  const { url, close } = await startGateway(config.http, context);
  let admin: Admin | undefined;
  let withdraw: (() => Promise<void>) | undefined;
  try {
    const offers = (): ReturnType<typeof offersOf> => offersOf(cell, localModels);
    presence.activity = { url: config.http.publicUrl ?? url, running, offers };
    fabric?.announce();
    admin = await startAdmin(await get("admin"), context.admin);
    presence.listeners = { http: url, admin: admin.address };
    const on = (await capabilitiesOf(parts)).filter(({ on }) => on);
    const capabilities = Object.fromEntries(on.map(({ name, detail }) => [name, detail]));
    withdraw = await postAddress(dataFolderOf(config).address, url, config.store !== undefined);
    const models = [...cell.catalog.keys()];
    logger.info({ url, admin: admin.address, version, tier: cell.tier, models, capabilities }, "listening");
    await serve(url);
    logger.info("draining");
  } finally {
    await close(hurry);
    await admin?.close();
    await withdraw?.();
  }
}
