import { readFile, stat } from "node:fs/promises";
import { UsageError } from "../../services/config/usage-error.ts";
import { Random } from "../train/random.ts";

/** So many characters, the same for one seed. */
export type Texts = (length: number, seed: number) => string;

const maxCorpusBytes = 256 * 2 ** 20;

const given = "Anna Piotr Claire Mateo Ingrid Samuel Leila Tobias Grace Henrik Yusuf Marta".split(" ");
const family = "Weber Kowalski Moreau Ortega Lindqvist Okafor Haddad Brandt Whitfield Jansen Rossi".split(" ");
const syllables = "ba ren to mil ka dor ve lin sa ter no gar pe sul di man ro fel tu wen".split(" ");
const subjects = [
  "The committee",
  "Our Rotterdam office",
  "The second supplier",
  "Northern Freight",
  "The auditor",
  "Nobody in Finance",
];
const deeds = [
  "has reviewed",
  "will renegotiate",
  "objected to",
  "asked for a summary of",
  "postponed",
  "could not locate",
];
const objects = ["framework agreement", "overdue invoices", "maintenance schedule", "lease", "shipment of valves"];
const reasons = [
  "because the figures changed in March",
  "although the board met twice",
  "after a long discussion about costs",
  "before the quarter closed",
];

/** One of 50,000, by Zipf's law: like real text, it has a long tail that no cache of words holds. */
function coinedWord(random: Random): string {
  const digits = Math.floor(20 * 2500 ** random.next()).toString(syllables.length);
  return [...digits].map((digit) => syllables[Number.parseInt(digit, syllables.length)]).join("");
}

/** Business prose. Each sentence has a coined word and a number, and one in five names a person. */
export function prose(length: number, seed: number): string {
  const random = new Random(seed);
  const surname = (): string =>
    random.chance(0.5) ? random.pick(family) : coinedWord(random).replace(/./, (first) => first.toUpperCase());
  let text = "";
  while (text.length < length) {
    const who = random.chance(0.2) ? `${random.pick(given)} ${surname()}` : random.pick(subjects);
    const what = `the ${coinedWord(random)} ${random.pick(objects)} under clause ${Math.ceil(random.next() * 400)}`;
    text += `${who} ${random.pick(deeds)} ${what} ${random.pick(reasons)}. `;
  }
  return text.slice(0, length);
}

/** Passages drawn from a file of `{"text"}` lines, or generated prose without one. */
export async function textsFrom(file: string | undefined): Promise<Texts> {
  if (file === undefined) return prose;
  const passages = await passagesIn(file);
  return (length, seed) => {
    const random = new Random(seed);
    let text = "";
    while (text.length < length) text += `${random.pick(passages)}\n\n`;
    return text.slice(0, length).replace(/[\ud800-\udbff]$/, "");
  };
}

async function passagesIn(file: string): Promise<string[]> {
  const found = await stat(file).catch(() => undefined);
  if (!found?.isFile() || found.size > maxCorpusBytes) throw new UsageError(`${file} is not a file of up to 256 MB.`);
  const passages = (await readFile(file, "utf8")).split("\n").flatMap((line, at) => {
    try {
      return line.trim() ? JSON.parse(line.trim()).text.trim() || [] : [];
    } catch {
      throw new UsageError(`Line ${at + 1} of ${file} is not a JSON object with a "text".`);
    }
  });
  if (passages.length === 0) throw new UsageError(`${file} holds no text.`);
  return passages;
}
