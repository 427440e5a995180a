import fc from "fast-check";
import { describe, expect, it } from "vitest";
import type { ValueKind } from "../kinds.ts";
import { createDetector } from "./detector.ts";

const detect = createDetector({ names: () => [] });
const noise = (length: number) => "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8".repeat(20).slice(0, length);
const pem = (edge: string) => `-----${edge} RSA PRIVATE ${"KEY"}-----`;

/** Each value to be hidden stands between ‹ and ›. */
const examples: Partial<Record<ValueKind, string[]>> = {
  EMAIL: [
    "Write to ‹anna.o'neil+tax@mail.example.co.uk›.",
    "<‹jürgen.groß@müller.de›>, '‹a1@b.io›' or mailto:‹12345678@qq.com›",
    "‹иван@пример.рф› 请发给‹li@example.cn›谢谢",
    "‹an\u200bna@exam\u00adple.com› ‹anna＠example．com›",
    String.raw`{"to":"Hi\n‹anna\u0040example.com›\nBye"}`,
    String.raw`"{\"to\":\"Hi\\n‹j\\u00fcrgen\\u0040example.com›\"}"`,
    "https://example.com/?to=‹anna%40example.com›&x=1",
  ],
  PHONE: [
    "‹+49 30 1234567›, ‹+33 (0)6 12 34 56 78›, ‹+14155552671›, ‹0049 171 2345678›, ‹(+34) 612 345 678›",
    "‹(415) 555-2671› or ‹415.555.2671 ext. 12› or ‹1-800-555-0199x7›",
    "Sie finden uns unter ‹030/1234567› und ‹0171 2345678›.",
    "Voici le ‹06 12 34 56 78› et le ‹01.42.68.53.00›, ou ‹0612345678›.",
    "Es el ‹612 34 56 78› o el ‹91 123 45 67›",
    "‹020 7946 0958› and ‹07700 900123›",
    "phone: ‹030 1234567›\nmobileNumber: ‹5550123›",
    "tel.‹501234567›, nr telefonu: ‹22 123 45 67›, kom. ‹+48 501-234-567›",
    "my number is ‹4155552671›",
    "12,‹415-555-2671›,10.5",
    "Call me at ‹555-0123› tomorrow",
    "Phone:\n‹467 3395›\n",
    "‹＋４９ ３０ １２３４５６７› ‹+33\u00a06\u00a012\u00a034\u00a056\u00a078› ‹415\u2011555\u20112671›",
    "Tel: ‹٠٣٠ ١٢٣٤٥٦٧›",
  ],
  BIRTH_DATE: [
    "Born on ‹March 5, 1970›, admitted 4 May 2020.",
    "DOB: ‹03/05/1970›\nSeen: 04/05/2020",
    "date_of_birth: ‹1970-03-05›",
    '{"birthDate":"‹1970-03-05›"}',
    "geb. ‹5.3.1970›; geboren am ‹5. März 1970›; sie wurde am ‹5. Mai 1971› in Bonn geboren",
    "née le ‹1er août 1970› à Lyon, né le ‹05/03/70›",
    "Fecha de nacimiento: ‹05/03/1970›. Nació el ‹5 de marzo de 1970›.",
    "urodzony ‹5 października 1970› r., data urodzenia: ‹05.03.1970›, nato a Roma il ‹5 giugno 1970›",
    "| Seen | Date of birth |\n|---|---|\n| 2020-01-02 | ‹1970-01-02› |\n\n2020-01-02",
    "my birthday is the ‹5th of March›.",
  ],
  IBAN: [
    "‹DE89 3704 0044 0532 0130 00› EUR 40",
    "‹FR1420041010050500013M02606›, ‹gb82west12345698765432›, ‹NL91 ABNA 0417 1643 00›",
    "IBAN: ‹DE00 3704 0044 0532 0130 00›",
    "na ‹61 1090 1014 0000 0712 1981 2874› albo ‹PL 61 1090 1014 0000 0712 1981 2874›",
  ],
  CARD: [
    "‹4111 1111 1111 1111› 12/27, ‹5500-0000-0000-0004›, ‹3782 822463 10005›, ‹4012888888881881›",
    "card number ‹4111 1111 1111 1112›",
    "Kreditkartennummer: ‹1234567812345678›",
  ],
  IP: [
    "from ‹203.0.113.7›:8080 and ‹10.1.2.3›.",
    "[‹2001:db8::8a2e:370:7334›]:443, ip:‹fe80::1›, ‹2001:db8:0:0:0:0:2:1›.",
  ],
  NATIONAL_ID: [
    "‹536-90-4399›, ‹912-70-1234›, ‹AB 12 34 56 C›, ‹JG103759A›, ‹943 476 5919›",
    "‹86095742719›, ‹A123456780›, ‹L01X00T471›, ‹65 170839 J 003›",
    "‹2 55 08 14 168 025 38›, ‹12345678Z›, ‹X1234567L›, ‹28/12345678/40›",
    "‹44051401359›, ‹123-456-32-18›, ‹ABA300000›, ‹RSSMRA85T10A562S›",
    "‹85.07.30-033.28›, ‹811228-9874›, ‹756.9217.0769.85›, ‹131052-308T›",
    "SSN: ‹123456789›; BSN ‹111222333›; PESEL ‹44051401358›; NIP: ‹1234563219›; DNI ‹12345678A›",
    "My passport number is ‹C01X00T47›, and my driver's license is ‹D123-4567-8901›.",
    "Steuer-ID: ‹12 345 678 901›, numéro de sécurité sociale : ‹1 85 05 78 006 084 00›",
    "dowód osobisty ‹ABC 123456›, seria i numer paszportu: ‹EA1234567›",
    "mój nip ‹5260250995›, dowód serii ‹ABC nr 123456›",
    'name,ssn,total\r\n"Lee, A",‹536904399›,123456789\r\nBo,‹536904398›,1',
    "NASS: ‹47 39047534 02›.",
  ],
  RECORD: [
    "patient_id: ‹12345›\ncustomerNumber: ‹C-99812›\npolicy_no=‹POL/2024/0042›",
    "MRN ‹00482913›, case no. ‹2024-CV-1187›, account #‹5521›, member ID ‹XJ4492817›",
    "Kundennummer ‹4711-0815›, Patienten-Nr.: ‹88213›, Versicherungsnummer ‹VS 123456›",
    "numéro de dossier : ‹2024/1187›, n° client ‹778812›, número de póliza ‹55-1234›, numer klienta ‹445566›",
    "Kundennummer ‹4711›, case no. ‹1:20-cv-01234›",
    "NHC:‹14215471›.\nNºCol: ‹28 28 10293›.",
  ],
  CREDENTIAL: [
    `‹${"sk-"}proj-${noise(48)}› ‹${"ghp"}_${noise(36)}› ‹${"AKIA"}ABCDEFGHIJKLMNOP› ‹${"xoxb"}-12-${noise(24)}›`,
    `‹${"clo"}_${"ab".repeat(6)}_${"c1".repeat(32)}›, ‹${"sk"}_live_${noise(24)}›, ‹${"AIza"}${noise(35)}›`,
    `‹${"eyJ"}hbGciOiJIUzI1NiJ9.${"eyJ"}${noise(30)}.${noise(43)}›.`,
    `Authorization: Bearer ‹${noise(30)}›\ncurl -H "Authorization: Basic ‹${noise(22)}==›"`,
    `key:\n‹${pem("BEGIN")}\n${noise(64)}\n${noise(9)}=\n${pem("END")}›\nok`,
    `"‹${pem("BEGIN")}\\n${noise(64)}\\n${pem("END")}›\\n"`,
    `‹${pem("BEGIN")}\n${noise(64)}\n${noise(64)}›\n\nIs it cut off?`,
    `${"postgres"}://app:‹s3c@ret›@db.example.com:5432/app redis://:‹hunter›@cache`,
    "<password>‹hunter22›</password> My PIN is ‹4821›",
    "Server=db;User Id=sa;Password=‹Tr0ub4dor›;Encrypt=true",
    `password = "‹correct horse›"\nDB_PASSWORD=‹swordfish›\nPasswort: ‹Geheim!›\n"api_key": "‹${noise(20)}›"`,
    "My password is ‹hunter22›. Mon mot de passe est ‹Soleil2024›, la contraseña es ‹Luna#99›",
  ],
};

const harmless = [
  "In 1990–1995 about 1,250,000 people paid € 1 234 567,89 or 12.345.678 EUR on 05.03.2020 at 12:30:45.",
  "She was born in 1970 and died on 5 March 2020. The population rose to 512 345 000.",
  "Art. 6 Abs. 1 lit. f DSGVO, § 823 BGB, 410 U.S. 113 (1973), Regulation (EU) 2016/679, ISBN 978-3-16-148410-0",
  "The patient was 45: Hb 13.5 g/dl, BP 120/80, platelets 250000/mm3, 4.500.000 cells, ICD-10 E11.9",
  "v1.2.3, version 10.0.19.1, 127.0.0.1:8080, 0.0.0.0, 255.255.255.0, ::1, a[1::2], std::vector, 00:1a:2b:3c:4d:5e",
  "550e8400-e29b-41d4-a716-446655440000 da39a3ee5e6b4b0d3255bfef95601890afd80709 2024-01-05T10:20:30.123+01:00",
  "const t = 1700000000000, s = 1700000000, max = 9007199254740991, m = 4294967296 + 2147483647, pi = 3.14159265358979;",
  "sin neutrofilia y plaquetas: 291000, ein Betrag von 12345678, Chrome/120.0.0.0, lib-1.2.3.4.jar",
  "sign(secretKey: Uint8Array): void; def read(pwd=None): { secret: round1Secret }; 06 09 60 86 48 01 65 03 04 02",
  "switch (code) { case 100200: return 0xdeadbeef; } port: 8080, id: 12345, lat 52.520008",
  "react@18.2.0 @types/node logo@2x.png git@github.com:org/repo.git https://example.com:8443/a@b",
  'password = read()\npassword: string;\npassword = user.password\nPASSWORD="<your password>"\nconnect(password=pw)',
  "api_key = os.environ['KEY']\ntoken: $TOKEN\nmax_tokens: 4096\nThe password is required. Bearer tokens expire.",
  `if (line === "${pem("BEGIN")}") until("${pem("END")}"); task-list-of-things-to-do-in-2024-and-later`,
];

function marked(text: string, type?: ValueKind) {
  let result = text;
  for (const span of detect(text).reverse()) {
    const kind = span.type === type ? "" : `${span.type}:`;
    result = `${result.slice(0, span.start)}‹${kind}${result.slice(span.start, span.end)}›${result.slice(span.end)}`;
  }
  return result;
}

const unmarked = (example: string) => example.replace(/[‹›]/g, "");

describe.each(Object.entries(examples))("%s", (type, texts) => {
  it.each(texts.map((text, index) => [index, text] as const))("example %i", (_, example) => {
    expect(marked(unmarked(example), type as ValueKind)).toBe(example);
  });
});

it.each(harmless)("leaves alone: %s", (text) => {
  expect(marked(text)).toBe(text);
});

it("gives the name finder folded text, and maps its spans back", () => {
  const names = (text: string) => [{ start: text.indexOf("Jörg"), end: text.length - 1, type: "PERSON" as const }];
  expect(createDetector({ names })("a\\nJo\u0308\u200brg\u200b.")).toEqual([{ start: 3, end: 9, type: "PERSON" }]);
});

it("returns ordered spans that keep JSON valid, whatever the text", () => {
  const pieces = Object.values(examples).flatMap((texts) => texts.flatMap((text) => text.split(/[‹›]/)));
  const piece = fc.oneof(
    fc.constantFrom(...pieces, "\\", '"', "%", "😀", "𝟗"),
    fc.string({ unit: "binary", maxLength: 3 }),
  );
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 8 }), (parts) => {
      const json = JSON.stringify(parts.join("")).slice(1, -1);
      let at = 0;
      for (const { start, end } of detect(json)) {
        expect(start >= at && end > start && end <= json.length).toBe(true);
        for (const cut of [start, end]) expect(JSON.parse(`"${json.slice(0, cut)}"`)).not.toMatch(/\p{Cs}/u);
        at = end;
      }
    }),
    { numRuns: 2000 },
  );
});

it.each(["1", "1 ", "a@", "a.", "\\", "a-", "eyJ1", "é", "://a:", `${pem("BEGIN")}\n`])(
  "survives a long run of %j",
  (unit) => {
    expect(detect(unit.repeat(200_000 / unit.length))).toEqual([]);
  },
);

it.each([
  ["password=Tr0ub%20ad0r&3x", "ad0r"],
  ["postgres://app:s3cr%2Ft%20x@db.internal/app", "s3cr"],
  ["DB_PASSWORD='Xk9\\nQw7Zp'", "Qw7Zp"],
  ["\u001b[1m4111 1111 1111 1111\u001b[0m", "4111"],
])("hides all of a value that holds or follows an escape: %j", (text, part) => {
  const at = text.indexOf(part);
  expect(
    createDetector({ names: () => [] })(text).some(({ start, end }) => start <= at && at + part.length <= end),
  ).toBe(true);
});
