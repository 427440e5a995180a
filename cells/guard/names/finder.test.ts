import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { createNameFinder } from "./finder.ts";

const model = readFileSync(new URL("../../../assets/names.bin", import.meta.url));
const find = createNameFinder(model);

/** The text with «people» and ⟦addresses⟧ in brackets. */
function marked(text: string) {
  return find(text).reduceRight((result, { start, end, type }) => {
    const [open, close] = type === "PERSON" ? "«»" : "⟦⟧";
    return result.slice(0, start) + open + result.slice(start, end) + close + result.slice(end);
  }, text);
}

const expectMarked = (expected: string) => expect(marked(expected.replace(/[«»⟦⟧]/g, ""))).toBe(expected);

describe("people", () => {
  it.each([
    "Please forward this to «Priya Raghunathan» before noon.",
    "Dear Mr. «O'Brien»,\nit has shipped.\n\nBest,\n«Tom»\nSenior Engineer",
    "hey can u tell «mike» and «sarah» that i moved",
    "Frau Dr. «Müller-Lüdenscheidt» lobte «Merkels» Rede.",
    "Contactez «Jean-Pierre DUPONT» ou Mme «Élodie Lefèvre».",
    "Paciente: «María del Carmen Ruiz Ortega». Ingresa por fiebre.",
    "Imię i nazwisko: «Bożena Trzebiatowska-Gryc»\nPESEL: 44051401359",
    "«Jan van der Berg» woont in Utrecht.",
    "customer_name: «Anna Schmidt»\nproduct_name: Widget Pro\ncity: Paris\nname: get_weather",
    "Ask «Jose\u0301 Garci\u0301a» about it.",
  ])("finds %j", expectMarked);

  it("finds a name wherever the blocks of a long text fall", () => {
    for (let padding = 2020; padding < 2055; padding++) expectMarked(`${" ".repeat(padding)}Call «Anna Schmidt»`);
  });
});

describe("addresses", () => {
  it.each([
    "Send it to ⟦221B Baker Street, London NW1 6XE⟧. Then wait.",
    "⟦Flat 4, 27 Acacia Road\nLeeds\nLS1 4AB⟧\nPlease hurry.",
    "i moved to ⟦42 elm street apt 3⟧ last week",
    "Ship to ⟦10 Downing Street⟧, «John Smith» will sign.",
    "Sie wohnt in der ⟦Karl-Marx-Allee 12a, 10178 Berlin⟧.",
    "Elle habite ⟦12 bis, rue de la République, 69002 Lyon⟧.",
    "Vive en ⟦C/ Pablo Neruda nº 2, 6º A⟧ desde mayo.",
    "⟦Avda. de Europa, s/n⟧ Tel: 91 000",
    "Adres: ⟦ul. Jana Pawła II 12/4, 00-950 Warszawa⟧\nTelefon: 601 234 567",
    "shipping_address: ⟦9 Rosewood, Leeds⟧\nquantity: 2",
    "Write to ⟦P.O. Box 114⟧ instead.",
  ])("finds %j", expectMarked);
});

describe("other text", () => {
  it.each([
    "Compare Amazon and Microsoft in New York and San Francisco, using Python, Redis and Kubernetes.",
    "will you mark the bill as paid in April",
    "Die Bundesregierung plant neue Maßnahmen gegen Wohnungsnot. Der Parkplatz 5 ist voll.",
    "It took 5 minutes down the road, on a 4 lane highway.",
    "IP address: 10.0.0.1 port 80",
    'const max_retries = config.get("page_size");\nclass UserService extends Base { name = "orders" }',
    "## Getting Started\n\n- **Install** the package\n- Run `npm start`",
    "",
  ])("leaves %j alone", expectMarked);
});

describe("any text", () => {
  const pieces = "Anna|Schmidt|II|de|Calle|Street|rue|Apt|Box|s/n|12|10115|Address|name|A|\u0301|😀".split("|");
  const gaps = [" ", " ", " ", "", ", ", ". ", ": ", "-", "\n", "\r\n"];
  const texts = fc
    .array(fc.tuple(fc.constantFrom(...pieces), fc.constantFrom(...gaps)), { maxLength: 60, size: "max" })
    .map((pairs) => pairs.flat().join(""));

  it("gives ordered spans inside the text, whatever came before", () => {
    const property = fc.property(texts, texts, (text, other) => {
      const spans = find(text);
      for (const [index, { start, end }] of spans.entries()) {
        expect(start).toBeGreaterThanOrEqual(spans[index - 1]?.end ?? 0);
        expect(end).toBeGreaterThan(start);
        expect(end).toBeLessThanOrEqual(text.length);
      }
      find(other);
      expect(find(text)).toEqual(spans);
    });
    fc.assert(property, { numRuns: 2000 });
  });

  it("reaches the end of a long one", () => {
    expect(find("We met Anna Schmidt today. ".repeat(10_000))).toHaveLength(10_000);
    expect(marked("Call Anna Schmidt")).toBe("Call «Anna Schmidt»");
  });
});

describe("a damaged model", () => {
  it.each([0, 5, 100_000, model.length - 1])("is refused when byte %i differs", (at) => {
    const damaged = Uint8Array.from(model);
    damaged[at]! ^= 1;
    expect(() => createNameFinder(damaged)).toThrow("damaged");
  });

  it.each([0, 3, model.length - 1])("is refused when cut to %i bytes", (length) => {
    expect(() => createNameFinder(model.subarray(0, length))).toThrow("damaged");
  });
});
