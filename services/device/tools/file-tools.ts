import { z } from "zod";
import { higher } from "../../../cells/policy/labels.ts";
import { boundResult, mayRead } from "../../../cells/session/act.ts";
import type { BuiltIn, Outcome } from "../../../cells/session/built-in.ts";
import type { Run } from "../../../cells/session/run.ts";
import { clip } from "../../../cells/session/transcript.ts";
import type { CellConfig } from "../../config/cell-schema.ts";
import type { Folder } from "../../config/device-tools-schema.ts";
import { OpenFolder, type Place, pathOf, placeOf, Refusal } from "./confinement.ts";
import { deviceTool, labelOf, requireClearedFor } from "./device-tool.ts";
import { entriesOf, maxEntries, readText, writeText } from "./files.ts";

const limits = {
  listed: 200,
  pageChars: 8000,
  matches: 40,
  lineChars: 300,
  searchedMb: 128,
  depth: 16,
  writtenChars: 60_000,
};

type Found = { lines: string[]; label: string; cut: boolean };

export function fileTools(config: CellConfig, folders: Folder[]): BuiltIn[] {
  const writable = folders.filter((folder) => folder.writable);
  const example = (among: Folder[]): string => among.map(({ name }) => `${name}/`).join(" or ");
  const path = z.string().min(1).max(1024);
  const place = (text: string): Place => {
    const found = placeOf(folders, text);
    if (typeof found === "string") throw new Refusal(found);
    return found;
  };
  const under = (run: Run, text = ""): Place[] =>
    /^\.?\/?$/.test(text)
      ? folders.filter(({ label }) => mayRead(run, label)).map((folder) => ({ folder, names: [] }))
      : [readable(run, place(text))];
  // Told before a person is asked to approve it.
  const target = path.refine(
    (text) => {
      const found = placeOf(folders, text);
      return typeof found !== "string" && found.folder.writable && found.names.length > 0;
    },
    `must be a file in ${example(writable)}, with no name that starts with a dot`,
  );
  const anywhere = z.strictObject({ path: z.string().max(1024).optional() });
  const tools = [
    deviceTool(["list", "read", "Lists files."], anywhere, (run, given) => list(config, run, under(run, given.path))),
    deviceTool(
      ["read", "read", `Reads a text file. The path starts with ${example(folders)}.`],
      z.strictObject({ path, page: z.int().min(1).max(1e6).optional() }),
      (run, given) => read(config, run, readable(run, place(given.path)), given.page ?? 1),
    ),
    deviceTool(
      ["search", "read", "Finds the lines that contain a text, in the files on this device."],
      z.strictObject({ text: z.string().min(1).max(200), ...anywhere.shape }),
      (run, given) => search(config, run, under(run, given.path), given.text.toLowerCase()),
    ),
  ];
  if (writable.length === 0) return tools;
  const writing = deviceTool(
    ["write", "write", `Writes a text file. The path starts with ${example(writable)}.`],
    z.strictObject({
      path: target,
      text: z
        .string()
        .refine((text) => text.length <= limits.writtenChars, `must be at most ${limits.writtenChars} characters`),
    }),
    (run, given) => write(config, run, place(given.path), given.text),
  );
  return [...tools, writing];
}

function readable(run: Run, place: Place): Place {
  if (!mayRead(run, place.folder.label)) throw new Refusal("The folder is labelled above your clearance.");
  return place;
}

function withFile<Result>(
  config: CellConfig,
  { folder, names }: Place,
  use: (parent: OpenFolder, name: string) => Promise<Result>,
): Promise<Result> {
  const name = names.at(-1);
  if (name === undefined) throw new Refusal(`${folder.name} is a folder. List it to see its files.`);
  return OpenFolder.at(config, { folder, names: names.slice(0, -1) }, (parent) => use(parent, name));
}

function resultOf(run: Run, tool: string, { lines, label, cut }: Found): Outcome {
  const text = (lines.join("\n") || "Nothing was found.") + (cut ? "\n\nSome were left out. Ask for less." : "");
  return boundResult(run, tool, labelOf(run, text, label), { status: cut ? "partial" : "success", text });
}

async function list(config: CellConfig, run: Run, places: Place[]): Promise<Outcome> {
  const { labels, lowestLabel } = run.turn.policy;
  const lines: string[] = [];
  for (const place of places) {
    const entries = await OpenFolder.at(config, place, entriesOf);
    lines.push(...entries.map(({ name, isFolder }) => `${pathOf(place)}/${name}${isFolder ? "/" : ""}`));
    if (entries.length === 0) lines.push(`${pathOf(place)}/ is empty`);
  }
  const label = places.reduce((most, { folder }) => higher(labels, most, folder.label), lowestLabel);
  return resultOf(run, "device.list", {
    lines: lines.slice(0, limits.listed),
    label,
    cut: lines.length > limits.listed,
  });
}

/** A marking anywhere in a file holds for each of its pages. */
async function read(config: CellConfig, run: Run, place: Place, page: number): Promise<Outcome> {
  const whole = await withFile(config, place, readText);
  const pages = pagesOf(whole);
  const text = pages[page - 1] ?? (whole ? `It has ${pages.length} pages.` : "It is empty.");
  const more = page < pages.length ? `\n\nIt goes on with page ${page + 1} of ${pages.length}.` : "";
  const label = labelOf(run, whole, place.folder.label);
  return boundResult(run, "device.read", label, { status: more ? "partial" : "success", text: text + more });
}

/** Pages end with a line where they can, so that a value is masked whole. */
function pagesOf(text: string): string[] {
  return (
    text.match(
      new RegExp(
        `[^]{1,${limits.pageChars}}$|[^]{1,${limits.pageChars}}\\n|[^]{1,${limits.pageChars}}\\s|[^]{1,${limits.pageChars}}`,
        "gu",
      ),
    ) ?? []
  );
}

async function search(config: CellConfig, run: Run, places: Place[], wanted: string): Promise<Outcome> {
  const found: Found = { lines: [], label: run.turn.policy.lowestLabel, cut: false };
  const left = { bytes: limits.searchedMb * 2 ** 20, entries: maxEntries };
  const leftOut = (): undefined => {
    found.cut = true;
  };

  async function inFile(parent: OpenFolder, place: Place): Promise<void> {
    const text = await readText(parent, place.names.at(-1) as string);
    if (!text.toLowerCase().includes(wanted)) return;
    const label = labelOf(run, text, place.folder.label);
    // Even to say that it matched would tell of its content.
    if (!mayRead(run, label)) return;
    found.label = higher(run.turn.policy.labels, found.label, label);
    for (const [at, line] of text.split("\n").entries()) {
      if (!line.toLowerCase().includes(wanted)) continue;
      if (found.lines.length === limits.matches) return leftOut();
      found.lines.push(`${pathOf(place)}:${at + 1}: ${clip(line, limits.lineChars)}`);
    }
  }

  async function inFolder(open: OpenFolder, { folder, names }: Place): Promise<void> {
    for (const { name, isFolder, bytes } of await entriesOf(open)) {
      run.turn.caller.signal.throwIfAborted();
      left.bytes -= bytes;
      if (
        --left.entries < 0 ||
        left.bytes < 0 ||
        names.length > limits.depth ||
        (found.cut && found.lines.length === limits.matches)
      )
        return leftOut();
      const place = { folder, names: [...names, name] };
      await (isFolder ? open.within([name], (inner) => inFolder(inner, place)) : inFile(open, place)).catch(leftOut);
    }
  }

  for (const place of places) {
    const isFile =
      place.names.length > 0 && (await withFile(config, place, (parent, name) => parent.inspect(name))).isFile();
    await (isFile
      ? withFile(config, place, (parent) => inFile(parent, place))
      : OpenFolder.at(config, place, (open) => inFolder(open, place)));
  }
  run.turn.caller.signal.throwIfAborted();
  return resultOf(run, "device.search", found);
}

async function write(config: CellConfig, run: Run, place: Place, text: string): Promise<Outcome> {
  readable(run, place);
  requireClearedFor(run, place.folder);
  await withFile(config, place, (parent, name) => writeText(parent, name, text));
  return { status: "success", text: `${pathOf(place)} is written.` };
}
