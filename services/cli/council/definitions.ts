import { parse } from "node:path";
import { Fault } from "../../../cells/turn/notice.ts";
import { readTextFile } from "../../config/text-file.ts";
import { UsageError } from "../../config/usage-error.ts";
import type { Source } from "../../councils/workflows.ts";
import { print, printJson } from "../output.ts";
import { callJson, withCaller } from "../reach.ts";
import { table } from "../table.ts";
import type { Options } from "./follow.ts";

type Listed = Omit<Source, "yaml"> & { description: string };

const pathOf = (name: string): string => `/councils/${encodeURIComponent(name)}`;

export const readDefinition = (file: string): Promise<string> => readTextFile(file, 1);

/** The cell knows a definition by `name`, and its author by `file`. */
export function inFile(name: string, file: string): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof Fault && error.message.startsWith(`${name}:`))) throw error;
    const own = (line: string): string => (line.startsWith(`${name}:`) ? file + line.slice(name.length) : line);
    throw new UsageError(error.message.split("\n").map(own).join("\n"));
  };
}

export async function define(file: string, options: Options & { name?: string }): Promise<void> {
  if (file === "-" && !options.name) throw new UsageError("A definition on standard input needs a --name.");
  const [name, yaml] = [options.name || parse(file).name, await readDefinition(file)];
  await withCaller(options, async (call) => {
    const stored = await callJson<Omit<Source, "yaml">>(call, "PUT", pathOf(name), { yaml }).catch(inFile(name, file));
    if (options.json) printJson(stored);
    else print(`${name} is at version ${stored.version}.`);
  });
}

export function definitions(name: string | undefined, options: Options): Promise<void> {
  return withCaller(options, async (call) => {
    if (name) {
      const source = await callJson<Source>(call, "GET", pathOf(name));
      return options.json ? printJson(source) : print(source.yaml.replace(/\r\n?/g, "\n").trimEnd());
    }
    const { councils } = await callJson<{ councils: Listed[] }>(call, "GET", "/councils");
    if (options.json) return printJson({ councils });
    const rows = councils.map((each) => [each.name, `${each.version ?? "shipped"}`, each.description]);
    print(table([["NAME", "VERSION", "DESCRIPTION"], ...rows]));
  });
}
