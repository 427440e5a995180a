import { readFileSync } from "node:fs";
import { join, relative } from "node:path";
import type { Node } from "typescript/ast";
import { isBindingElement, isIdentifier, isObjectBindingPattern, isPropertyAccessExpression } from "typescript/ast/is";
import { API, type Symbol as Property, type Type } from "typescript/sync";
import { afterAll, expect, it } from "vitest";
import { keysOf as listedKeys } from "../tools/generate/config-reference.ts";
import { checkout } from "./support/cell.ts";

const api = new API({ cwd: checkout });
afterAll(() => api.close());

const { program, checker } = api.createSnapshot({ openProjects: [join(checkout, "tsconfig.json")] }).getProjects()[0]!;

const placesOf = (property?: Property) => property?.declarations.map(({ path, index }) => `${path}:${index}`) ?? [];

/** Each key of a schema's output type, with where the schema declares it. */
function keysOf(file: string, name: string) {
  const { statements } = program.getSourceFile(join(checkout, file))!;
  const alias = statements.find((each) => (each as { name?: { text: string } }).name?.text === name)!;
  const keys: { path: string; name: string; places: string[] }[] = [];
  function descend(path: string, given: Type): void {
    const type = checker.getNonNullableType(given);
    const entry = checker.getIndexInfosOfType(type)[0]?.valueType;
    if (entry && entry.id !== type.id) descend(path, entry);
    for (const property of entry ? [] : checker.getPropertiesOfType(type)) {
      const places = placesOf(property);
      if (places.some((place) => place.includes("node_modules"))) continue;
      if (places.length > 0) keys.push({ path: `${path}.${property.name}`, name: property.name, places });
      descend(`${path}.${places.length > 0 ? property.name : "*"}`, checker.getTypeOfSymbol(property)!);
    }
  }
  descend(name, checker.getTypeAtLocation(alias));
  return keys;
}

const keys = [
  ...keysOf("services/config/cell-schema.ts", "CellConfig"),
  ...keysOf("cells/policy/schema.ts", "PolicyDocument"),
];
const names = new Set(keys.map(({ name }) => name));

/** To validate a key, or to report on it, is not to act on it. */
const idle = /schema\.ts$|\.test\.ts$|^services\/(doctor\/|capabilities|config\/agreement)/;

const reads: { file: string; name: string; places: string[] }[] = [];
for (const path of program.getSourceFileNames()) {
  const file = relative(checkout, path);
  if (!/^(cells|services)\//.test(file) || idle.test(file)) continue;
  const [accessed, unpacked] = [[] as (Node & { text: string })[], [] as [Node, string][]];
  const visit = (node: Node) => {
    if (isPropertyAccessExpression(node) && names.has(node.name.text)) accessed.push(node.name);
    const key = isBindingElement(node) && isObjectBindingPattern(node.parent) && (node.propertyName ?? node.name);
    if (key && isIdentifier(key) && names.has(key.text)) unpacked.push([node.parent, key.text]);
    node.forEachChild(visit);
  };
  visit(program.getSourceFile(path)!);
  for (const [at, property] of (accessed.length ? checker.getSymbolAtLocation(accessed) : []).entries())
    reads.push({ file, name: accessed[at]!.text, places: placesOf(property) });
  for (const [pattern, name] of unpacked)
    reads.push({ file, name, places: placesOf(checker.getPropertyOfType(checker.getTypeAtLocation(pattern), name)) });
}

/** Keys that reach their reader under a type of its own, which the compiler cannot trace back to the schema. */
const handedOn: [key: RegExp, reader: string][] = [
  [/\.(apiKeyEnv|timeouts\.connectMs)$/, "services/egress/connections.ts"],
  [/\.price\.\w+$/, "cells/turn/quota.ts"],
  [/\.cascade\.threshold$/, "cells/turn/cascade.ts"],
  [/\.inference\.\w+$/, "services/inference/local-models.ts"],
  [/\.kinds\.\*\.\w+$/, "cells/policy/policy.ts"],
  [/\.markings\.\w+$/, "cells/policy/markings.ts"],
  [/[bB]udget\.\w+$/, "services/quota/limits.ts"],
  [/\.analyzer\.\w+$/, "cells/turn/inspection.ts"],
  // The NATS client takes these whole, and test/fabric-trust.test.ts shows that it does.
  [/\.fabric\.tls\.(ca|cert|key)$/, "test/fabric-trust.test.ts"],
];

const read = (path: string) => readFileSync(join(checkout, path), "utf8");

it("reads every key of cell.yaml and policy.yaml", () => {
  const traced = new Set(reads.flatMap(({ places }) => places));
  const dead = keys.filter(({ path, name, places }) => {
    const reader = handedOn.find(([key]) => key.test(path))?.[1];
    return !places.some((place) => traced.has(place)) && !(reader && new RegExp(`\\b${name}\\b`).test(read(reader)));
  });
  expect(dead.map(({ path }) => path)).toEqual([]);
  // The walk has missed nothing that the reference lists.
  const found = new Set(keys.map(({ path }) => path.replace(/^\w+\./, "").replaceAll(".*", "")));
  const listed = [...listedKeys("cell"), ...listedKeys("policy")].map(({ path }) => path.replace(/\[\]|\.\*/g, ""));
  expect(listed.filter((path) => !found.has(path))).toEqual([]);
});

it("reads every documented variable, and documents every one that it reads", () => {
  const table = read("docs/configuration.md").split("## Environment variables")[1]!.split("\n## ")[0]!;
  const documented = [...table.matchAll(/^\| (.+?) \|/gm)].flatMap(([, cell]) => cell!.match(/[A-Z_]{4,}(?=`)/g) ?? []);
  const sources = program
    .getSourceFileNames()
    .filter((path) => /^services\/(?!telemetry)/.test(relative(checkout, path)));
  const used = sources
    .filter((path) => !path.endsWith(".test.ts"))
    .flatMap((path) => readFileSync(path, "utf8").match(/(?<=\benv(\.|\(\s*"))[A-Z_]{4,}\b/g) ?? [])
    .filter((name) => !name.startsWith("OTEL_"));
  expect(new Set(used)).toEqual(new Set(documented));
});
