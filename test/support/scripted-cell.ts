import type { ChatRequest } from "../../cells/turn/model.ts";
import { compose } from "../../services/compose.ts";
import { loadConfig } from "../../services/config/load.ts";
import { startGateway } from "../../services/gateway/gateway.ts";
import { type CellSetup, writeCell } from "./cell.ts";
import { catalogOf, localEntry, type Script, scriptedModel } from "./scripted.ts";

/** The real gateway and store in this process, in front of scripted models. */
export async function startScriptedCell(scripts: Record<string, Script>, setup: CellSetup = {}) {
  const cell = await writeCell({ ...setup, cell: { logLevel: "error", ...setup.cell } });
  const config = await loadConfig(cell.config);
  const { get, close } = compose(config);
  const received: ChatRequest[] = [];
  const entries = Object.entries(scripts).map(([name, script]) =>
    localEntry(
      name,
      scriptedModel(script, (seen) => received.push(seen)),
    ),
  );
  const keys = await get("keys");
  (await get("cell")).catalog = catalogOf(entries);
  await (await get("sweeper")).start();
  const gateway = await startGateway(config.http, await get("gateway"));
  cell.url = gateway.url;
  cell.key = await keys.create({ user: "anna", workspace: "legal" });
  return {
    cell,
    keys,
    received,
    async close() {
      await gateway.close(new AbortController().signal);
      await close();
      await cell.stop();
    },
  };
}
