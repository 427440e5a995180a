import { limits } from "./limits.ts";
import type { Statistics } from "./rank.ts";
import { termsOf, termsOfName } from "./terms.ts";

/** Words of courtesy, and words that ask for something without saying what it is about. */
const chatter = new Set(
  termsOf(`hi hello hey thanks thank thx ok okay yes yeah please bye goodbye cheers sorry sure great good fine nice cool
  morning evening hallo danke bitte bonjour merci hola gracias tell say said know want need like give show find get let
  help explain describe summarise summarize summary overview read look see according mention document doc file pdf docx
  txt md csv html briefly brief short answer cite just again now here more uploaded go ahead continue try much many per`),
);

/** The share of a sentence's weight that a passage must hold. Fewer shared words are more often chance. */
const minCoverage = (shared: number): number => (shared > 2 ? 0.4 : 0.45);

/** A passage is bound only if it scores this share of the best one. */
export const minShareOfBest = 0.6;

/** What a message is about: the telling terms of each sentence. */
export function topicsOf(message: string): string[][] {
  let room: number = limits.queryTerms;
  return message.split(/(?<=[?!。？]|\p{L}{3}\.)\s+|\n/u).flatMap((sentence) => {
    const terms = [...new Set(termsOf(sentence))].filter((term) => !chatter.has(term)).slice(0, room);
    room -= terms.length;
    return terms.length > 0 ? [terms] : [];
  });
}

/** As in "summarise the document", which says enough where there is only one. */
export function speaksOfTheDocument(message: string, topics: string[][]): boolean {
  return topics.length === 0 && /\b(the|this|that|my) (uploaded )?(document|doc|file|pdf)\b/i.test(message);
}

/** Whether a passage holds enough of one sentence. One shared word is chance, unless it is nearly all that was asked. */
export function covers(passageTerms: string, topics: string[][], statistics: Statistics): boolean {
  const padded = ` ${passageTerms} `;
  const weigh = (terms: string[]): number => terms.reduce((sum, term) => sum + rarityOf(statistics, term), 0);
  const asked = topics.flat().length;
  return topics.some((terms) => {
    const held = terms.filter((term) => padded.includes(` ${term} `));
    return (held.length > 1 || asked <= 2) && weigh(held) >= minCoverage(held.length) * weigh(terms);
  });
}

/** As if there were more passages, since among a few every word is rare. A word that none holds says little. */
function rarityOf({ passages, holding }: Statistics, term: string): number {
  return Math.log((passages + 50) / Math.max(holding.get(term) ?? 0, 1));
}

/** How surely a message asks about the document of this name: 0 if it does not, 2 if it spells the name out. */
export function namingOf(message: string, topics: string[][], name: string): number {
  const file = name.slice(name.lastIndexOf("/") + 1).toLowerCase();
  const escaped = file.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");
  const spelled = new RegExp(`(?<![\\p{L}\\p{N}_-])${escaped}(?![\\p{L}\\p{N}])`, "u");
  if (/[._-]/.test(file) && spelled.test(message.normalize("NFC").toLowerCase())) return 2;
  const own = termsOfName(name);
  const shares = topics.map((terms) => {
    const shared = terms.filter((term) => own.includes(term)).length;
    return shared > terms.length / 2 || (shared > 1 && shared === own.length) ? shared / own.length : 0;
  });
  return Math.max(0, ...shares);
}
