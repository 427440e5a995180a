import { version } from "../config/version.ts";
import { examineCell } from "../doctor/doctor.ts";
import { checked, type Finding, ok, type Verdict, warn } from "../doctor/finding.ts";
import { withCell } from "./cell.ts";
import { validate } from "./config.ts";
import { type CellOption, configOf } from "./home.ts";
import { print, printJson } from "./output.ts";

const mend = "Correct it, and run this again.";

export async function doctor(options: CellOption & { json?: true }): Promise<void> {
  const config = await configOf(options);
  const findings: Finding[] = [];
  const report = (found: Finding[]): void => {
    findings.push(...found);
    if (!options.json) for (const finding of found) print(wordsOf(finding));
  };
  const configuration = async (): Promise<Verdict[]> => [
    ok(`Cloister ${version} can use the configuration of ${config.cell.id}.`),
    ...(await validate(config)).map((remark) => warn(remark, "If that is not meant, change cell.yaml or the policy.")),
  ];
  report(await checked("configuration", mend, configuration));
  await withCell({ ...config, logLevel: "error" }, async (parts) => {
    for await (const found of examineCell(parts)) report(found);
  });
  const [failures, warnings] = ["fail", "warn"].map((kind) => findings.filter(({ status }) => status === kind).length);
  if (options.json) printJson({ cell: config.cell.id, version, healthy: failures === 0, findings });
  else print(`\nFailures: ${failures}. Warnings: ${warnings}.`);
  if (failures) process.exitCode = 1;
}

function wordsOf(finding: Finding): string {
  const lines = [`${finding.check}: ${finding.message}`, ...(finding.status === "ok" ? [] : [`→ ${finding.fix}`])];
  return `${finding.status.padEnd(6)}${lines.join("\n").replaceAll("\n", "\n      ")}`;
}
