// npm describes the whole lock file. This keeps what ships, and adds what is no npm package.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Bundle } from "../../services/models/bundle.ts";
import { inlinedPackages, type Package } from "./packages.ts";
import type { Sqlite } from "./sqlite.ts";

type Component = { "bom-ref": string; name: string; [field: string]: unknown };
type Dependency = { ref: string; dependsOn: string[] };
type Sbom = { metadata: { component: Component }; components: Component[]; dependencies: Dependency[] };

export type Contents = { packages: Package[]; withNode: boolean; sqlite: Sqlite; models: Bundle[] };

function component(type: string, name: string, version: string, more: object): Component {
  return { "bom-ref": `${name}@${version}`, type, name, version, scope: "required", ...more };
}

function othersOf(checkout: string, { packages, withNode, sqlite, models }: Contents): Component[] {
  const licensed = (id: string): object => ({ licenses: [{ license: { id } }] });
  const others = [
    component("library", "sqlite", sqlite.version, {
      ...licensed("blessing"),
      cpe: `cpe:2.3:a:sqlite:sqlite:${sqlite.version}:*:*:*:*:*:*:*`,
      properties: [{ name: "cloister:optimized", value: String(sqlite.optimized) }],
    }),
    ...models.map(({ name, digest }) => component("machine-learning-model", name, `sha256:${digest}`, {})),
  ];
  const { node } = process.versions;
  const cpe = `cpe:2.3:a:nodejs:node.js:${node}:*:*:*:*:*:*:*`;
  if (withNode) others.push(component("platform", "node", node, { ...licensed("MIT"), cpe }));
  const engine = packages.find(({ name }) => name === "node-llama-cpp");
  if (engine) {
    const info = JSON.parse(readFileSync(join(checkout, engine.path, "llama/llama.cpp.info.json"), "utf8"));
    const purl = `pkg:github/${info.llamaCppGithubRepo}@${info.tag}`;
    others.push(component("library", "llama.cpp", info.tag, { ...licensed("MIT"), purl }));
  }
  return others;
}

export function sbomOf(checkout: string, contents: Contents): object {
  const command = ["sbom", "--sbom-format=cyclonedx", "--sbom-type=application", "--package-lock-only", "--offline"];
  const whole: Sbom = JSON.parse(execFileSync("npm", command, { cwd: checkout, encoding: "utf8", maxBuffer: 2 ** 26 }));
  const described = new Map(whole.components.map((each) => [each["bom-ref"], each]));
  const shipped = new Set([...inlinedPackages(checkout), ...contents.packages.map(({ id }) => id)].sort());
  const packages = [...shipped].map((id) => {
    const found = described.get(id);
    if (!found)
      throw new Error(`dist holds ${id}, which package-lock.json does not. Run \`npm ci\`, which also builds.`);
    // npm marks the console's packages as for development only.
    return { ...found, scope: "required", properties: [] };
  });
  const others = othersOf(checkout, contents);
  const edges = new Map(whole.dependencies.map(({ ref, dependsOn }) => [ref, dependsOn]));
  const within = (ref: string): Dependency => ({
    ref,
    dependsOn: [...new Set(edges.get(ref))].filter((id) => shipped.has(id)),
  });
  const root = within(whole.metadata.component["bom-ref"]);
  root.dependsOn.push(...others.map((each) => each["bom-ref"]));
  return {
    ...whole,
    metadata: {
      ...whole.metadata,
      lifecycles: [{ phase: "build" }],
      // npm gives it the name of the checkout's folder.
      component: { ...whole.metadata.component, name: "cloister" },
    },
    components: [...packages, ...others],
    dependencies: [root, ...[...shipped].map(within)],
  };
}
