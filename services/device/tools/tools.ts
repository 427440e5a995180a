import { z } from "zod";
import { type BuiltIn, builtIn } from "../../../cells/session/built-in.ts";
import type { Run } from "../../../cells/session/run.ts";
import type { CellConfig } from "../../config/cell-schema.ts";
import type { LocalModels } from "../../inference/local-models.ts";
import { fileTools } from "./file-tools.ts";
import { runTool } from "./run-tool.ts";
import { hostLine, statusLine } from "./status.ts";

/** A tool that would have nothing to act on does not exist. */
export function deviceTools(config: CellConfig, models: LocalModels): BuiltIn[] {
  const { folders = [], commands = [] } = config.device ?? {};
  const status = builtIn(
    ["device.status", "read", "Tells which models are loaded on this device, and its name and hardware."],
    z.strictObject({}),
    () => ({
      status: "success",
      text: `${statusLine(config, models.status())} ${hostLine()}`,
    }),
  );
  function briefing({ turn, work }: Run): string {
    const chat = [...turn.cell.catalog].flatMap(([name, { listing }]) => (listing.purpose === "chat" ? name : []));
    const answering = chat.length === 1 ? chat[0] : chat.find((name) => name === work.model);
    return statusLine(config, models.status(), answering) + (answering ? "" : " The model that answers is loaded too.");
  }
  return [
    { ...status, briefing },
    ...(folders.length > 0 ? fileTools(config, folders) : []),
    ...(commands.length > 0 ? [runTool(commands)] : []),
  ];
}
