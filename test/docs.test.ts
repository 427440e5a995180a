import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Ajv } from "ajv";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { definitionSchema } from "../cells/council/definition.ts";
import { problemsOf } from "../cells/council/references.ts";
import { policySchema } from "../cells/policy/schema.ts";
import { createProgram } from "../services/cli/program.ts";
import { cellSchema } from "../services/config/cell-schema.ts";
import { parseYaml } from "../services/config/yaml-file.ts";
import { generatedFiles } from "../tools/generate/files.ts";
import { checkout } from "./support/cell.ts";

const read = (path: string) => readFileSync(join(checkout, path), "utf8");
const pages = [
  "README.md",
  "SECURITY.md",
  "CONTRIBUTING.md",
  ...readdirSync(join(checkout, "docs")).map((name) => `docs/${name}`),
];
const found = (pattern: RegExp) =>
  pages.flatMap((page) => [...read(page).matchAll(pattern)].map((match) => ({ page, match })));

it.each(Object.entries(generatedFiles()))("%s is as `npm run generate` writes it", (path, text) =>
  expect(read(path)).toBe(text),
);

it("loads every example configuration, and so does an editor", () => {
  const examples = found(/```yaml\n(# (cell|policy)\.yaml[^`]*)```/g);
  expect(examples.length).toBeGreaterThan(1);
  for (const {
    page,
    match: [, text, name],
  } of examples) {
    const whole = { ...(name === "cell" ? { cell: { id: "a" } } : { workspaces: [] }), ...parse(text!) };
    const effective = parseYaml(page, JSON.stringify(whole), name === "cell" ? cellSchema : policySchema);
    expect(effective, page).toMatchObject(whole);
    const editor = new Ajv({ validateFormats: false, allowUnionTypes: true });
    expect(editor.validate(JSON.parse(read(`schemas/${name}.schema.json`)), whole) || editor.errorsText(), page).toBe(
      true,
    );
  }
});

it("loads the example workflow", () => {
  const examples = found(/```yaml\n(# council\.yaml[^`]*)```/g);
  expect(examples.map(({ page, match }) => problemsOf(parseYaml(page, match[1]!, definitionSchema)))).toEqual([[]]);
});

it("names only commands, options and scripts that exist", () => {
  for (const {
    page,
    match: [line, rest],
  } of found(/(?:^|npx |`|\| )cloister ([a-z][^`|>#\n]*)/gm)) {
    const words = rest!.trim().split(/\s+/);
    let command = createProgram();
    for (const word of words) command = command.commands.find((each) => each.name() === word) ?? command;
    expect(command.name(), `${page}: ${line}`).not.toBe("cloister");
    for (const flag of words.filter((word) => word.startsWith("--")))
      expect(
        command.options.map(({ long }) => long),
        `${page}: ${line}`,
      ).toContain(flag);
  }
  const { scripts } = JSON.parse(read("package.json"));
  for (const {
    match: [, script],
  } of found(/npm run (\w+)/g))
    expect(scripts).toHaveProperty(script!);
});

it("links only to files that exist", () => {
  const links = found(/\]\((?!https?:|#)([^)#]+)/g).map(({ page, match }) => join(checkout, dirname(page), match[1]!));
  expect(links.filter((path) => !existsSync(path))).toEqual([]);
});
