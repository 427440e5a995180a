// Writes deploy/dashboards. Run it from the repository's root: npx tsx tools/dashboards/main.ts
import { execSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { dashboards } from "./dashboards.ts";
import { grafanaModelOf } from "./grafana.ts";

for (const dashboard of dashboards)
  writeFileSync(`deploy/dashboards/${dashboard.name}.json`, JSON.stringify(grafanaModelOf(dashboard)));
execSync("npx biome format --write deploy/dashboards", { stdio: "inherit" });
