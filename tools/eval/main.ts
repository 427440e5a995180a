import { Command } from "commander";
import { toolsEvaluation } from "./tools.ts";

await new Command("eval").description("Measures the product on public data").addCommand(toolsEvaluation()).parseAsync();
