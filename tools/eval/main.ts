import { Command } from "commander";
import { redactionEvaluation } from "./redaction.ts";
import { toolsEvaluation } from "./tools.ts";

await new Command("eval")
  .description("Measures the product on public data")
  .addCommand(toolsEvaluation())
  .addCommand(redactionEvaluation())
  .parseAsync();
