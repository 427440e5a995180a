import { Command } from "commander";
import { cascadeEvaluation } from "./cascade.ts";
import { evaluateGuard, guardEvaluation } from "./guard.ts";
import { redactionEvaluation } from "./redaction.ts";
import { evaluateSearch, searchEvaluation } from "./search.ts";
import { evaluateToolSearch, toolSearchEvaluation } from "./tool-search.ts";
import { toolsEvaluation } from "./tools.ts";

const workspace = new Command("workspace")
  .description("The workspace assistant's evaluations, one after another")
  .argument("<dir>", "the folder of public data")
  .action(async (dir: string) => {
    await evaluateGuard(dir);
    await evaluateToolSearch(dir);
    await evaluateSearch(dir);
  });

await new Command("eval")
  .description("Measures the product on public data")
  .addCommand(toolsEvaluation())
  .addCommand(redactionEvaluation())
  .addCommand(guardEvaluation())
  .addCommand(toolSearchEvaluation())
  .addCommand(searchEvaluation())
  .addCommand(cascadeEvaluation())
  .addCommand(workspace)
  .parseAsync();
