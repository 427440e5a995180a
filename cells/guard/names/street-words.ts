import { characters, hashWord } from "./characters.ts";
import { frequencyOf } from "./lexicon.ts";
import type { Words } from "./words.ts";

/** Opens a street's name: "Calle Mayor 5". */
export const OPENS = 1;
/** Opens one after the house number: "5 rue Haute". */
export const OPENS_AFTER_NUMBER = 2;
/** Closes one after the house number: "5 High Street". */
export const CLOSES = 4;
/** Closes one before the house number: "Berliner Straße 5". */
export const CLOSES_BEFORE_NUMBER = 8;
/** Has everyday meanings too, so it counts only among capitalised words. */
export const AMBIGUOUS = 16;
export const CONNECTS = 32;
export const NUMBER_SIGN = 64;
export const UNIT = 128;
/** A unit that shows an address by itself. */
export const SURE_UNIT = 256;
export const BOX = 512;
export const LABEL = 1024;
/** Opens what commonly follows an address and is no part of it. */
export const ENDS = 2048;
export const RESIDES = 4096;
/** A dot after it does not end the sentence. */
export const ABBREVIATED = 8192;
/** Makes "address" mean something else. */
export const TECHNICAL = 16384;

const lists: [number, string][] = [
  [
    OPENS,
    `calle avenida avda avd av paseo pso plaza pza plz carretera ctra crta camino carrer avinguda passeig rambla
     travesia glorieta urbanizacion urb poligono callejon pasaje bulevar rua praca travessa estrada alameda viale piazza
     piazzale corso vicolo strada contrada borgo lungomare ul ulica ulicy aleja aleje alei plac placu osiedle osiedlu
     namesti nam trida bulevardul calea trg rue chemin impasse quai boulevard bd avenue`,
  ],
  [OPENS | AMBIGUOUS, "via largo ronda al os pl c cl str route place barrio rotonda carrera colonia apartado"],
  [
    OPENS_AFTER_NUMBER,
    "rue avenue av boulevard bd blvd chemin impasse allee quai ruelle faubourg sentier chaussee rua",
  ],
  [OPENS_AFTER_NUMBER | AMBIGUOUS, "place route cours passage square cite residence voie calle"],
  [CLOSES, "street st road rd avenue ave boulevard blvd lane ln crescent terrace parkway pkwy highway hwy mews"],
  [
    CLOSES | AMBIGUOUS,
    `drive dr way court ct place pl square sq close circle cir trail row gardens grove walk plaza alley loop pike
     heights hill park parade quay wharf broadway turnpike crossing ridge rise green view str streets`,
  ],
  [
    CLOSES_BEFORE_NUMBER,
    `straße strasse str gasse allee platz weg damm ufer chaussee straat laan plein gracht vej gata gatan vagen vei veien
     katu utca ut utja ter rkp krt korut cesta ulica iela tee pasealekua kalea sokak caddesi`,
  ],
  [CLOSES_BEFORE_NUMBER | AMBIGUOUS, "ring markt graben gate gade u street road avenue"],
  [
    CONNECTS,
    "de del la las los el les le du des d l da do dos das di della delle dei degli van von der den y e i al am an sw",
  ],
  [NUMBER_SIGN, "n no nr num numero nro km o"],
  [
    UNIT,
    `unit flat floor fl room building bldg piso planta puerta pta portal esc escalera bloque bajo atico izq izda izqda
     izquierda dcha der dcho derecha drcha local entresuelo etage bat batiment bis ter og eg stock whg wohnung top
     lok lokal m mieszkanie interno int piano scala andar esq dto bus km cp sn box cedex`,
  ],
  [UNIT | SURE_UNIT, "apt apartment suite ste appt apto"],
  [TECHNICAL, "ip ipv4 ipv6 mac memory mail email web server wallet listen bind remote network contract"],
  [BOX, "postfach postbus psc bp apdo"],
  [
    LABEL,
    `address addresses street addr residence adresse anschrift wohnanschrift wohnadresse lieferadresse rechnungsadresse
     straße strasse hausnummer domicile rue domicilio direccion calle indirizzo residenza adres zamieszkania
     zameldowania korespondencyjny ulica straat woonadres morada endereco adress osoite adresa bydliste lakcim`,
  ],
  [
    ENDS,
    `tel telefono telefon telephone tfno tlf tlfno telf phone fax mobile email e mail correo correos pesel nip servicio
     hospital dear thanks regards i`,
  ],
  [
    RESIDES,
    `live lives living lived reside resides residing located address wohnt wohne wohnhaft habite demeurant domicilie
     domiciliee vive vivo domicilio abita residente woont woon mieszka mieszkam zam zamieszkaly zamieszkala mora`,
  ],
  [
    ABBREVIATED,
    `st rd ave av avda avd blvd bd dr dra ctra crta pza plz pso urb str ul al os pl apt ste appt apto esc pta lok nr no
     num km sta sto gral prof sw gen ks mjr plk im ing int nam izq dcha edif cl bat pje col`,
  ],
];

// Open addressing in a sparse table: several times quicker than a Map, and every number in a text asks.
const SLOT_MASK = 4095;
const hashes = new Int32Array(SLOT_MASK + 1);
const kinds = new Uint16Array(SLOT_MASK + 1);

function slotOf(hash: number): number {
  let slot = hash & SLOT_MASK;
  while (kinds[slot] !== 0 && hashes[slot] !== hash) slot = (slot + 1) & SLOT_MASK;
  return slot;
}

for (const [kind, list] of lists) {
  for (const word of list.split(/\s+/)) {
    const slot = slotOf(hashWord(word));
    hashes[slot] = hashWord(word);
    kinds[slot] = (kinds[slot] ?? 0) | kind;
  }
}

export function kindOf(words: Words, word: number): number {
  return kinds[slotOf(words.hash(word))] ?? 0;
}

/** Each ending, with how frequent a word may be and still count: "Parkplatz" and "Garantie" are no streets. */
const endings = [
  { maxFrequency: 0, list: "tie grand pfad kade" },
  { maxFrequency: 1, list: "weg platz damm ufer steig graben" },
  {
    maxFrequency: 3,
    list: `straße strasse str gasse allee chaussee straat laan plein gracht dijk singel dreef gatan gata vagen vej gade
      veien vegen stræde stræti braut vegur katu kuja polku`,
  },
].flatMap(({ maxFrequency, list }) => list.split(/\s+/).map((ending) => ({ ending, maxFrequency })));

const letterAt = (text: string, at: number): number => (characters[text.charCodeAt(at)] ?? 0) & 0xffff;

/** Whether the word is a street's whole name, as "Hauptstraße" and "Kerkstraat" are. */
export function isCompoundStreet(words: Words, word: number): boolean {
  const end = words.end(word);
  const lastLetter = letterAt(words.text, end - 1);
  for (const { ending, maxFrequency } of endings) {
    if (ending.charCodeAt(ending.length - 1) !== lastLetter || words.length(word) < ending.length + 3) continue;
    let at = 0;
    while (at < ending.length && letterAt(words.text, end - ending.length + at) === ending.charCodeAt(at)) at++;
    if (at === ending.length) return frequencyOf(words.traits(word)) <= maxFrequency;
  }
  return false;
}
