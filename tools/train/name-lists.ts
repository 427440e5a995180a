import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";

export type Locale = { language: string; given: string[]; family: string[]; places: string[] };
export type NameLists = { locales: Locale[]; censusFamily: string[]; commonWords: [language: string, word: string][] };

type FakerLocale = { person?: Record<string, unknown>; location?: Record<string, unknown> };

const isName = (name: string): boolean =>
  /^\p{Lu}[\p{Script=Latin}\p{Script=Cyrillic}\p{Script=Greek}' -]+$/u.test(name);

function strings(value: unknown): string[] {
  if (typeof value === "string") return isName(value) ? [value] : [];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(strings) : [];
}

function readFakerJs(folder: string): Locale[] {
  const { allLocales } = createRequire(join(resolve(folder), "package.json"))("@faker-js/faker") as {
    allLocales: Record<string, FakerLocale>;
  };
  return Object.entries(allLocales).map(([code, { person = {}, location = {} }]) => ({
    language: code.slice(0, 2),
    given: strings(person.first_name),
    family: strings(person.last_name),
    places: strings([location.city_name, location.country, location.state, location.county]),
  }));
}

/** The quoted words of every assignment in a Python file whose variable matches. */
function pythonLists(file: string, variable: RegExp): string[] {
  if (!existsSync(file)) return [];
  const assignments = readFileSync(file, "utf8").split(/^(?= {4}(?:def |\w+(?:: [^=\n]+)? = ))/m);
  return assignments
    .filter((block) => variable.test(/^ {4}(\w+)/.exec(block)?.[1] ?? ""))
    .flatMap((block) => [...block.matchAll(/"([^"\n]+)"/g)].flatMap((match) => strings(match[1])));
}

function readFakerPy(folder: string): Locale[] {
  const file = (provider: string, code: string): string => join(folder, "providers", provider, code, "__init__.py");
  const codes = readdirSync(join(folder, "providers", "person")).sort();
  return codes.map((code) => ({
    language: code.slice(0, 2),
    given: pythonLists(file("person", code), /first_(romanized_)?names/),
    family: pythonLists(file("person", code), /last_(romanized_)?names/),
    places: pythonLists(file("address", code), /^(cities|city_names|countries|states|provinces|regions)$/),
  }));
}

export const capitalise = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1).toLowerCase();

export function readNameLists(sources: string): NameLists {
  const census = (name: string): string[] =>
    (readFileSync(join(sources, "census", name), "utf8").match(/^[A-Z]+/gm) ?? []).map(capitalise);
  const censusFamily = census("dist.all.last");
  const american = {
    language: "en",
    given: [...census("dist.female.first"), ...census("dist.male.first")],
    family: censusFamily.slice(0, 12_000),
    places: [],
  };
  const commonWords = ["pl_PL", "fr_FR", "it_IT", "nl_NL", "cs_CZ", "da_DK"].flatMap((code) => {
    const file = readFileSync(join(sources, "faker", "providers", "lorem", code, "__init__.py"), "utf8");
    return (file.match(/(?<=")\p{Ll}{2,}(?=",)/gu) ?? []).map((word): [string, string] => [code.slice(0, 2), word]);
  });
  const locales = [...readFakerJs(sources), ...readFakerPy(join(sources, "faker")), american];
  return { locales, censusFamily, commonWords };
}
