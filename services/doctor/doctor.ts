import type { Composition } from "../compose.ts";
import { exportersOf } from "../telemetry/export.ts";
import { inferenceObserver } from "../telemetry/inference-observer.ts";
import { judgeClock, type Reading } from "./clock.ts";
import { examineDisk } from "./disk.ts";
import { examineNats } from "./fabric.ts";
import { checked, type Finding, type Verdict, warn } from "./finding.ts";
import { examineEnrolment, examineKeyFiles, examineTls } from "./keys.ts";
import { examineModels } from "./models.ts";
import { examineIssuer, examineProviders, examineToolServers } from "./providers.ts";
import { examineRedis, examineStore } from "./stores.ts";

const ownership = "Run this as the cell's own user, or give that user the folder.";

/** Makes no key and migrates nothing, so a new version may examine a cell before it replaces the old one. */
export async function* examineCell(parts: Composition): AsyncGenerator<Finding[]> {
  const { config, get } = parts;
  const readings: Reading[] = [];
  let storeIsCurrent = false;
  yield checked("telemetry", "Correct the variable.", async () => {
    for (const signal of ["TRACES", "METRICS"] as const) exportersOf(signal);
    return [];
  });
  yield checked("disk", ownership, () => examineDisk(config));
  yield checked("keys", ownership, () => examineKeyFiles(config));
  yield checked("keys", "Enrol the cell: see `cloister fabric --help`.", () => examineEnrolment(config));
  yield checked("keys", "Name a PEM certificate that this user can read.", () => examineTls(config));
  yield checked("store", "Check that it runs, and this cell's access to it.", async () => {
    const { verdict, current } = await examineStore(config, readings);
    storeIsCurrent = current;
    return verdict;
  });
  yield checked("redis", "Check that it runs, and the URL.", () => examineRedis(config, readings));
  yield checked("nats", "Check fabric.nats, its credentials and TLS, and the network.", () =>
    examineNats(config, readings),
  );
  yield examineProviders(parts, readings);
  yield checked("oidc", "Check oidc.issuer.", () => examineIssuer(parts));
  if (config.toolServers.length > 0)
    yield checked(
      "tools",
      "Check toolServers in cell.yaml.",
      async (): Promise<Verdict | Verdict[]> =>
        storeIsCurrent
          ? examineToolServers(parts)
          : warn(
              "The tool servers were not asked, since that needs the store.",
              "Run this again once the cell has started.",
            ),
    );
  yield judgeClock(readings).map((verdict) => ({ check: "clock", ...verdict }));
  yield examineModels(config, inferenceObserver(await get("logger"), undefined));
}
