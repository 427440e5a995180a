import { stringify } from "yaml";
import { Fault } from "../../../cells/turn/notice.ts";
import type { Cell } from "../../../cells/turn/ports.ts";
import { UsageError } from "../../config/usage-error.ts";
import { type Example, readExamples } from "../../inference/calibration/examples.ts";
import { type Fit, fewestStanding, fitThreshold } from "../../inference/calibration/fit.ts";
import { type Asking, type Trial, tryExample } from "../../inference/calibration/trial.ts";
import { reachCell, type Target } from "../connect.ts";
import { countOf } from "../numbers.ts";
import { print, printJson, say } from "../output.ts";
import { table } from "../table.ts";

type Options = Target & { examples: string; precision: string; maxTokens: string; json?: boolean };

type Fitted = Fit & { model: string };

export async function calibrate(options: Options): Promise<void> {
  const precision = Number(options.precision);
  if (!(precision > 0 && precision <= 1))
    throw new UsageError("--precision takes a share above 0 and up to 1, such as 0.8.");
  const maxTokens = countOf("--max-tokens", options.maxTokens) as number;
  const examples = await readExamples(options.examples);
  await reachCell(options, {
    overHttp: () => Promise.reject(new UsageError("The cell is serving. Stop it first: calibration loads its models.")),
    async inProcess({ get, config }, principal): Promise<void> {
      if (config.cascade.length === 0)
        throw new UsageError(
          "The cell has no cascade. In cell.yaml, list its models under cascade:, cheapest first:\n  - { model: NAME, threshold: 1 }",
        );
      const [cell, { signal }] = [await get("cell"), new AbortController()];
      const fits: Fitted[] = [];
      for (const { model } of config.cascade) {
        say(`Asking ${model} ${examples.length} examples.`);
        const trials = await tryAll(cell, { principal, signal, model, maxTokens }, examples);
        fits.push({ model, ...fitThreshold(trials, precision) });
      }
      if (options.json) printJson({ precision, cascade: fits });
      else report(fits, precision);
    },
  });
}

async function tryAll(cell: Cell, asking: Asking, examples: Example[]): Promise<Trial[]> {
  const trials: Trial[] = [];
  for (const example of examples) {
    try {
      trials.push(await tryExample(cell, asking, example));
    } catch (error) {
      if (error instanceof Fault) say(`${asking.model} did not answer example ${trials.length + 1}.`);
      throw error;
    }
  }
  return trials;
}

/** Only the setting goes to standard output. */
function report(fits: Fitted[], precision: number): void {
  const rows = fits.map(({ model, right, examples, separation, threshold, stand, standRight }) =>
    [model, `${right}/${examples}`, separation ?? "-", threshold, stand, standRight].map(String),
  );
  say(table([["MODEL", "RIGHT", "SEPARATION", "THRESHOLD", "STAND", "OF THOSE RIGHT"], ...rows]));
  say("A separation of 1 ranks every right answer above every wrong one; 0.5 is chance.");
  for (const { model } of fits.filter(({ stand }) => stand < fewestStanding))
    say(`${model} reaches a precision of ${precision} on no ${fewestStanding} answers, so its threshold is 1.`);
  say("To use these, have this in cell.yaml:");
  print(stringify({ cascade: fits.map(({ model, threshold }) => ({ model, threshold })) }).trimEnd());
}
