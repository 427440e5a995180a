import { parseArgs } from "node:util";
import { countOf } from "../../services/cli/numbers.ts";
import { UsageError } from "../../services/config/usage-error.ts";
import type { TestCell } from "../../test/support/cell.ts";
import { mcpServer } from "../../test/support/mcp.ts";
import { modest } from "../../test/support/models.ts";
import { type Defer, withCleanup } from "./cleanup.ts";
import { latencyOf } from "./measures.ts";
import { offer } from "./open-loop.ts";
import { cpuMsOf, holdingsOf, ownMbOf } from "./processes.ts";
import { frontier, governedWorkspace, relaying, requireVerified, serveCell } from "./relay/governed.ts";
import { type Column, headOf, type Line, report, rowOf } from "./report.ts";
import { growthOf, type Sample } from "./soak/growth.ts";
import { type Action, deckOf, localTurn } from "./soak/mix.ts";
import { startScript } from "./start-script.ts";
import { textsFrom } from "./text.ts";

const wantedCores = 1 / 3;
const calibration = { firstPerSecond: 40, steps: 4, seconds: 6 };
const localEverySeconds = 30;
const errorsShown = 10;

const columns = "minute perSecond cores cellMb treeMb descriptors threads children medianMs p99Ms errors".split(
  " ",
) as Column[];

type Stretch = Line & Sample & { cores: number; errors: number };

/** A steady mixed load, which fails on an error, on growth, or on a log that does not verify. */
export async function run(args: string[]): Promise<void> {
  const one = { type: "string" } as const;
  const { values } = parseArgs({ args, options: { minutes: one, every: one, text: one } });
  const [minutes, every] = [countOf("--minutes", values.minutes) ?? 20, countOf("--every", values.every) ?? 60];
  if (minutes * 60 < 4 * every) throw new UsageError("A soak needs four lines: raise --minutes, or lower --every.");
  const texts = await textsFrom(values.text);
  await withCleanup(async (defer) => {
    const cell = await startSoakedCell(defer);
    const local = localTurn(cell, texts);
    await local.run();
    const player = new Player(cell, deckOf(cell, texts));
    const perSecond = await calibrate(player);
    const timer = setInterval(() => player.start(local), localEverySeconds * 1000);
    defer(() => clearInterval(timer));
    const stretches: Stretch[] = [];
    console.log(headOf(columns));
    while (stretches.length * every < minutes * 60) {
      const stretch = await player.play(perSecond, every);
      console.log(rowOf(columns, { minute: (stretches.push(stretch) * every) / 60, ...stretch }));
    }
    clearInterval(timer);
    await player.finish();
    const growth = growthOf(stretches);
    console.log();
    report([{ title: "Growth", lines: growth }]);
    await requireVerified(cell);
    const grown = growth.filter(({ last, allowed }) => last > allowed).map(({ measure }) => measure);
    if (grown.length > 0) throw new Error(`These grew: ${grown.join(", ")}.`);
    if (player.errors > 0) throw new Error(`${player.errors} actions went wrong.`);
  });
}

async function startSoakedCell(defer: Defer): Promise<TestCell> {
  const vendor = await startScript(defer, "relay/vendor.ts");
  const mail = mcpServer("mail", [{ name: "search" }]);
  defer(() => mail.close());

  const tools = [{ name: "mail.search", effect: "read", clearance: "secret", returns: "internal" }];
  const setup = relaying(vendor.url, {
    models: { tiny: "tiny" },
    cell: {
      models: [frontier, { name: "tiny", ...modest }],
      toolServers: [mail.entry],
      inference: { threads: 1 },
    },
    policy: { workspaces: [{ ...governedWorkspace, tools }] },
  });
  return serveCell(defer, setup);
}

/** Finds the rate that takes a third of a core, and warms the cell. The rate is then held, so that slowing shows. */
async function calibrate(player: Player): Promise<number> {
  let perSecond = calibration.firstPerSecond;
  for (let step = 0; step < calibration.steps; step++)
    perSecond *= wantedCores / (await player.play(perSecond, calibration.seconds)).cores;
  return perSecond;
}

class Player {
  errors = 0;
  #played = 0;
  #times: number[] = [];
  readonly #running = new Set<Promise<unknown>>();
  readonly #cell: TestCell;
  readonly #deck: Action[];

  constructor(cell: TestCell, deck: Action[]) {
    this.#cell = cell;
    this.#deck = deck;
  }

  start({ name, run }: Action): void {
    const running = run()
      .then((result) => typeof result === "number" && this.#times.push(result))
      .catch((error) => this.errors++ < errorsShown && console.error(`${name}: ${error.message}`))
      .finally(() => this.#running.delete(running));
    this.#running.add(running);
  }

  async play(perSecond: number, seconds: number): Promise<Stretch> {
    const { pid } = this.#cell;
    const before = { cpuMs: cpuMsOf([pid]), errors: this.errors };
    this.#times = [];
    const next = (): void => this.start(this.#deck[this.#played++ % this.#deck.length] as Action);
    const made = await offer(perSecond, seconds, next);
    return {
      perSecond: made / seconds,
      cores: (cpuMsOf([pid]) - before.cpuMs) / (seconds * 1000),
      cellMb: ownMbOf(pid),
      ...holdingsOf(pid),
      ...latencyOf(this.#times),
      errors: this.errors - before.errors,
    };
  }

  async finish(): Promise<void> {
    await Promise.all(this.#running);
  }
}
