import { setTimeout as sleep } from "node:timers/promises";
import { Exporter } from "../../audit/export.ts";
import { UsageError } from "../../config/usage-error.ts";
import { withCell } from "../cell.ts";
import { configOf } from "../home.ts";
import { positionOf } from "../leaf-words.ts";
import { jsonLine } from "../output.ts";
import { stopSignals } from "../stop-signals.ts";
import { type FilterOptions, filterOf } from "./filter.ts";
import { openSink } from "./sink.ts";
import { report } from "./verify.ts";

const pollMs = 1000;

type Options = FilterOptions & { format: string; after?: string; cursor?: string; follow?: true; output?: string };

export async function exportLog(options: Options): Promise<void> {
  if (options.format === "html") {
    if (options.after ?? options.cursor ?? options.follow)
      throw new UsageError("--after, --cursor and --follow are for JSON Lines.");
    return report(undefined, options);
  }
  const [filter, after, config] = [
    filterOf(options),
    Number(positionOf("--after", options.after ?? "-1")),
    await configOf(options),
  ];
  await withCell(config, async ({ get }) => {
    const store = await get("store");
    const exporter = new Exporter(store, filter);
    const restores = (await store.logKeys()).retired.flatMap(({ restored }) => restored ?? []);
    const sink = await openSink(options, { cell: config.cell.id, ...filter }, after, restores);
    const stop = options.follow && stopSignals().stop;
    try {
      do {
        for await (const { lines, through } of exporter.pages(sink.after)) {
          await sink.deliver(lines.map(jsonLine).join(""), through);
          if (stop?.aborted) return;
        }
      } while (stop && (await sleep(pollMs, true, { signal: stop }).catch(() => false)));
    } finally {
      await sink.close();
    }
  });
}
