import { readdirSync, readFileSync } from "node:fs";
import {
  familyOf,
  frequencyOf,
  givenOf,
  lowerCaseOf,
  meaningOf,
  placeOf,
  usageOf,
} from "../../cells/guard/names/lexicon.ts";
import { type Example, type Piece, person, plain } from "./example.ts";
import type { Locale } from "./name-lists.ts";
import type { Random } from "./random.ts";
import type { Vocabulary } from "./vocabulary.ts";

const jobs: Record<string, string> = {
  en: "Engineer,Sales Manager,Teacher,Doctor,Analyst,Project Lead,Accountant,Vice President,Driver,Professor,Stylist",
  de: "Sprecher,Ministerin,Autor,Forscherin,Geschäftsführer,Anwalt,Historiker,Sängerin,Direktor,Abgeordnete,General,Maler",
  fr: "Directrice,Avocat,Ingénieur,Chef de projet,Comptable",
  es: "Gerente,Abogada,Ingeniero,Jefe de Servicio,Enfermera",
};
const companyForms = "Inc.,Ltd,LLC,GmbH,AG,Group,S.A.,Bank,Systems,& Co,Holdings,Motors,Sp. z o.o.,B.V.".split(",");
const particles = "van,von,von,de,de,van der,de la,del,di,da,De,Van,Le,Al,El,bin,dos".split(",");

/** Roughly the genitive, dative or instrumental. */
function declined(name: string, grammaticalCase: number): string {
  if (/(sk|ck)a$/.test(name)) return name.slice(0, -1) + ["iej", "iej", "ą"][grammaticalCase];
  if (name.endsWith("a")) return name.slice(0, -1) + ["y", "ie", "ą"][grammaticalCase];
  return name + (name.endsWith("i") ? ["ego", "emu", "m"] : ["a", "owi", "em"])[grammaticalCase];
}

/** Writes labelled text from templates: `(a|b)` is a choice, and `{X}` a slot that `fill` explains. */
export class Generator {
  private readonly random: Random;
  private readonly locales: Locale[];
  private readonly pools = new Map<string, string[]>();
  private readonly templates = new Map<string, string[]>();

  constructor(locales: Locale[], { words }: Vocabulary, random: Random) {
    this.random = random;
    this.locales = locales.filter(({ given, family }) => given.length > 50 && family.length > 50);
    const add = (pool: string, word: string, times = 1): void => {
      if (!this.pools.has(pool)) this.pools.set(pool, []);
      for (let time = 0; time < times; time++) this.pools.get(pool)?.push(word);
    };
    for (const [word, traits, language] of words) {
      const frequency = frequencyOf(traits);
      if (word.length < 3 || frequency === 0) continue;
      const weight = [0, 1, 12, 100][frequency];
      const isNameLike = meaningOf(traits) > 0 ? meaningOf(traits) >= 5 : usageOf(traits) >= 4;
      const isUnlike = usageOf(traits) <= 3 && meaningOf(traits) <= 3 && givenOf(traits) === 0;
      if (language === "de" && familyOf(traits) > 1 && usageOf(traits) <= 3) add("surname noun", word, weight);
      if (lowerCaseOf(traits) === 3) add(`small ${language}`, word.toLowerCase(), weight);
      else if (placeOf(traits) && !isNameLike) add("place", word, weight);
      else if (isNameLike && lowerCaseOf(traits) < 2)
        add(givenOf(traits) > 1 ? "given" : "family", word, frequency ** 2);
      else if (isUnlike && language === "de" && usageOf(traits) <= 2) add("noun", word, weight);
      else if (isUnlike && language === "en" && familyOf(traits) < 3) add("brand", word, weight);
    }
    for (const { places } of locales) for (const place of places.slice(0, 400)) add("place", place);
    const folder = new URL("templates/", import.meta.url);
    for (const file of readdirSync(folder).sort()) {
      this.templates.set(file.replace(".txt", ""), readFileSync(new URL(file, folder), "utf8").trimEnd().split("\n"));
    }
  }

  /** From one file of templates, named for its language. */
  example(file: string): Example {
    const { random } = this;
    const language = file === "forms" ? random.pick(["en", "de", "es", "pl", "fr", "it"]) : file.replace("chat", "en");
    const escaped: Record<string, string> = { n: "\n", t: "\t", "|": "\u0001" };
    const template = random.pick(this.templates.get(file) ?? []).replace(/\\(.)/g, (_, mark) => escaped[mark] ?? mark);
    const chosen = template.replace(/\(([^()]*)\)/g, (_, choices: string) => random.pick(choices.split("|")));
    const parts = chosen
      .replaceAll("\u0001", "|")
      .replaceAll("  ", " ")
      .split(/\{([\w#:;]{1,2})\}/);
    return parts.map((part, index) => (index % 2 ? this.fill(part, language) : plain(part)));
  }

  /** A name of one word, or a full one. */
  name(language: string, isFull: boolean): string {
    return this.fill(isFull ? "N" : this.random.pick(["G", "F"]), language).text;
  }

  private from(pool: string): string {
    return this.random.pick(this.pools.get(pool) ?? this.pools.get("small en") ?? []);
  }

  private locale(language: string): Locale {
    const native = this.locales.filter((locale) => locale.language === language);
    return this.random.pick(this.random.chance(0.55) ? native : this.locales);
  }

  private given(locale: Locale): string {
    const name = this.random.chance(0.2) ? this.from("given") : this.random.pick(locale.given);
    return this.random.chance(0.03) ? `${name}-${this.random.pick(locale.given)}` : name;
  }

  private family(locale: Locale): string {
    const { random } = this;
    const name = random.chance(0.35) ? this.from("family") : random.pick(locale.family);
    if (random.chance(0.02)) return random.pick(["O'", "Mc", "Mac", "D'"]) + name;
    return random.chance(0.05) ? `${name}-${random.pick(locale.family)}` : name;
  }

  private initial(): string {
    return this.random.pick([..."ABCDEFGHIJKLMNOPRSTVW"]);
  }

  private fullName(locale: Locale): string {
    const { random } = this;
    const parts = [random.chance(0.05) ? `${this.initial()}.` : this.given(locale)];
    if (random.chance(0.1)) parts.push(this.given(locale));
    else if (random.chance(0.12)) parts.push(this.initial() + random.pick([".", ".", ""]));
    if (random.chance(0.08)) parts.push(random.pick(particles));
    // Any word can be a surname, and after a given name it should be taken for one.
    parts.push(random.chance(0.05) ? this.from(random.pick(["brand", "place"])) : this.family(locale));
    if (random.chance(["es", "pt"].includes(locale.language) ? 0.6 : 0.03)) parts.push(this.family(locale));
    return parts.join(" ");
  }

  private capitalisedWord(language: string): string {
    if (language === "de") return this.from("noun");
    const word = this.from(`small ${language}`);
    return word.charAt(0).toUpperCase() + word.slice(1);
  }

  private organisation(locale: Locale): string {
    const { random } = this;
    if (random.chance(0.5)) return this.from("brand");
    if (random.chance(0.4)) return `${this.from(random.pick(["brand", "place"]))} ${this.capitalisedWord("en")}`;
    return `${random.chance(0.4) ? this.family(locale) : this.from("brand")} ${random.pick(companyForms)}`;
  }

  private fill(slot: string, language: string): Piece {
    const { random } = this;
    const locale = this.locale(language);
    const number = (below: number): number => 1 + Math.floor(random.next() * below);
    const job = (): string => random.pick((jobs[language] ?? jobs.en ?? "").split(","));
    const slots: Record<string, () => Piece> = {
      P: () =>
        this.fill(random.pick(language === "de" ? ["N", "N", "F", "F", "G"] : ["N", "N", "F", "G", "G"]), language),
      N: () => person(this.fullName(locale)),
      G: () => person(this.given(locale)),
      F: () =>
        person(
          (random.chance(0.04) ? `${random.pick(["De", "Van", "Von", "Le", "Di", "Al"])} ` : "") + this.family(locale),
        ),
      // Surname in capitals, surname first, initials, and the German genitive.
      U: () => person(random.shuffled([this.given(locale), this.family(locale).toUpperCase()]).join(" ")),
      R: () => person(this.family(locale) + random.pick([", ", " "]) + this.given(locale)),
      I: () => person(`${this.initial()} . ${random.chance(0.3) ? `${this.initial()} . ` : ""}${this.family(locale)}`),
      S: () => person(`${this.name(language, random.chance(0.3))}s`),
      // Initials alone, as courts write them, and a name in one of the Polish cases.
      A: () =>
        person(random.chance(0.5) ? this.initial() : `${this.initial()}${random.pick([".", " . "])}${this.initial()}`),
      K: () =>
        person(
          this.fullName(locale)
            .split(" ")
            .map((part) => declined(part, number(3) - 1))
            .join(" "),
        ),
      Z: () =>
        plain(`${this.from("brand")} ${random.pick(["S.A.", "Sp. z o.o.", "sp. j.", "B.V.", "S.p.A.", "S.L."])}`),
      S0: () => plain(`${this.from("place")}s`),
      // A German noun that is a surname too, and a surname that names a thing.
      Y: () => plain(this.from("surname noun")),
      X: () => plain(this.family(locale)),
      L: () => plain(locale.places.length > 0 && random.chance(0.4) ? random.pick(locale.places) : this.from("place")),
      O: () => plain(this.organisation(locale)),
      B: () =>
        plain(
          random.chance(0.15)
            ? this.from(random.pick(["brand", "family"]))
                .slice(0, 2 + number(3))
                .toUpperCase()
            : this.from("brand"),
        ),
      W: () => plain(this.capitalisedWord(language)),
      w: () => plain(this.from(`small ${language}`)),
      // A German compound.
      C: () =>
        plain(this.from("noun") + (random.chance(0.25) ? `-${this.from("noun")}` : this.from("noun").toLowerCase())),
      J: () => plain(job()),
      j: () => plain(job().toLowerCase()),
      D: () => plain([number(28), number(12), 1940 + number(85)].join(random.pick([".", "/", "-"]))),
      "#": () => plain(String(number(10 ** number(7)))),
      ":": () => plain(random.pick([": ", ": ", ": ", ":  ", ":\n", ":\t", " : ", ":", " - ", ":** "])),
      ";": () => plain(random.pick(["\n", "\n", "\n", ".\n", ", ", "; ", "   "])),
    };
    const piece = slots[slot]?.();
    if (piece === undefined) throw new Error(`A template has the unknown slot {${slot}}.`);
    return piece;
  }
}
