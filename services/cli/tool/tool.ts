import { withCell } from "../cell.ts";
import { type CellOption, configOf } from "../home.ts";
import { stopSignals } from "../stop-signals.ts";
import { type AcceptOptions, acceptShown, printTools, type ToolDesk } from "./review.ts";

export async function list(server: string | undefined, options: CellOption & { json?: true }): Promise<void> {
  printTools(await withDesk(options, (desk) => desk.review(server)), options.json);
}

export function accept(name: string, options: CellOption & AcceptOptions): Promise<void> {
  return withDesk(options, (desk) => acceptShown(desk, name, options));
}

/** The command makes connections of its own, so it needs no serving cell. */
async function withDesk<Result>(options: CellOption, use: (desk: ToolDesk) => Promise<Result>): Promise<Result> {
  return withCell({ ...(await configOf(options)), logLevel: "error" }, async ({ get }) => {
    const [servers, { stop }] = [await get("toolServers"), stopSignals()];
    return use({ review: (server) => servers.review(server, stop), accept: (tool) => servers.accept(tool, stop) });
  });
}
