/** A copy of a grammar's state, moved on a character at a time. */
export interface Walk {
  allows(char: string): boolean;
  take(char: string): void;
}

/** `written` is the answer so far, and `sources` the prompt. */
export type Texts = { written: string; sources: string };

/** For each character, the chance that the text is right up to there. */
export type Foreseen = { text: string; chances: number[] };

type Stretch = { text: string; chance: number };

/** Each costs a call to the grammar, so the likeliest come first. */
const letters = [..."etaoinsrlcdumpfhgybvwkxjqzSCMTPABDERFINLHGWOUVJKYZQX"];
const probes = [...'"{[:', ...letters.slice(0, 26), ..."_-.]},", ...letters.slice(26), ..."0123456789<>/|=@+ \n"];

const maxChars = 96;
const leastChance = 0.15;

/**
 * The text that a grammar forces or makes likely: keys, punctuation, layout as the answer has it so far, and the rest
 * of a listed value or of one that is being copied. It is only a guess, and the sampler has the last word.
 */
export function foresee(walk: Walk, { written, sources }: Texts): Foreseen {
  const seen: Foreseen = { text: "", chances: [] };
  let chance = 1;
  while (seen.text.length < maxChars) {
    const next = nextStretch(walk, { written: written + seen.text, sources });
    chance *= next?.chance ?? 0;
    if (!next || chance < leastChance) break;
    for (const char of next.text) {
      if (!walk.allows(char)) return seen;
      walk.take(char);
      seen.text += char;
      seen.chances.push(chance);
    }
  }
  return seen;
}

function nextStretch(walk: Walk, texts: Texts): Stretch | undefined {
  const { written } = texts;
  // Only an open string takes a tilde, and only free text a line break as well.
  if (walk.allows("~")) return walk.allows("\n") ? undefined : inString(texts);
  const body = written.trimEnd();
  const last = body.at(-1) ?? "";
  if (/[{[,:]/.test(last) && (walk.allows(" ") || walk.allows("\n"))) {
    const space = rest(spaceAfter(body), written.slice(body.length));
    if (space) return space;
  }
  const number = /[\d.]*\d$/.exec(written.slice(-32))?.[0];
  if (walk.allows("7") && !walk.allows("a")) {
    if (number === undefined) return undefined;
    const digits = following(texts.sources, number, /^\.?\d+/);
    if (digits) return { text: digits, chance: 0.8 };
    return scaled(afterValue(walk, written), digits === undefined ? 0.4 : 0.8);
  }
  return (/[\w"\]}]/.test(last) ? afterValue(walk, written) : undefined) ?? listed(walk, written);
}

function inString({ written, sources }: Texts): Stretch | undefined {
  const value = written.slice(written.lastIndexOf('"') + 1);
  if (value === "") return undefined;
  const word = following(sources, value, /^[\w.@/-]*\w/);
  if (word) return { text: word, chance: 0.85 };
  // The more words it has had, the more likely it is prose.
  return { text: '"', chance: (word === undefined ? 0.4 : 0.7) / value.split(" ").length };
}

/** Undefined if `sources` has no word that begins with `start`; otherwise what `tail` takes of the text after it. */
function following(sources: string, start: string, tail: RegExp): string | undefined {
  let at = sources.length;
  for (let tries = 0; tries < 32 && at > 0; tries++) {
    at = sources.lastIndexOf(start, at - 1);
    if (at < 0) break;
    const end = at + start.length;
    if (!/\w/.test(sources.charAt(at - 1))) return tail.exec(sources.slice(end, end + maxChars))?.[0] ?? "";
  }
  return undefined;
}

function afterValue(walk: Walk, written: string): Stretch | undefined {
  const closer = ["]", "}"].find((char) => walk.allows(char));
  const body = written.trimEnd();
  if (walk.allows(",") && body === written) {
    // An object's optional members are written more often than a list goes on.
    if (closer !== "]") return { text: ",", chance: closer ? 0.6 : 0.98 };
    if (walk.allows(" ")) return { text: ",", chance: 0.5 };
  }
  if (!closer) return undefined;
  const { indent, unit, inline } = layoutOf(body);
  const space = inline ? "" : `\n${indent.slice(unit?.length ?? 0)}`;
  return (
    (walk.allows(" ") && rest({ text: space, chance: 0.95 }, written.slice(body.length))) || {
      text: closer,
      chance: 0.9,
    }
  );
}

/** One of the characters that the grammar names. Where a word begins, its rivals are counted. */
function listed(walk: Walk, written: string): Stretch | undefined {
  const text = probes.find((char) => walk.allows(char));
  if (text === undefined) return undefined;
  const begins = letters.includes(text) && !/[a-z]/i.test(written.at(-1) ?? "");
  return { text, chance: 0.995 / (begins ? letters.filter((char) => walk.allows(char)).length : 1) };
}

function spaceAfter(body: string): Stretch {
  const { indent, unit, inline } = layoutOf(body);
  if (body.endsWith(":")) return { text: body.includes('":"') ? "" : " ", chance: 0.97 };
  if (body.endsWith(",")) return { text: inline ? (body.includes('":"') ? "" : " ") : `\n${indent}`, chance: 0.95 };
  if (unit === undefined) return { text: body.includes('{"') ? "" : "\n  ", chance: 0.6 };
  return { text: `\n${indent}${unit}`, chance: body.endsWith("{") ? 0.9 : 0.5 };
}

/** `inline` if the last line has opened a bracket and not closed it. `unit` is absent until a line has been indented. */
function layoutOf(body: string): { indent: string; unit: string | undefined; inline: boolean } {
  const line = body.slice(body.lastIndexOf("\n") + 1);
  const [, outer = "", inner] = /^([ \t]*)(?:\S.*)?[{[]\n([ \t]*)\S/m.exec(body) ?? [];
  return {
    indent: /^[ \t]*/.exec(line)?.[0] ?? "",
    unit: inner?.slice(outer.length),
    inline: line.split(/[{[]/).length > line.split(/[}\]]/).length,
  };
}

/** What is left of `whole` after `begun`, if anything is. */
function rest(whole: Stretch, begun: string): Stretch | undefined {
  const left = whole.text.startsWith(begun) ? whole.text.slice(begun.length) : "";
  return left === "" ? undefined : { text: left, chance: whole.chance };
}

function scaled(stretch: Stretch | undefined, chance: number): Stretch | undefined {
  return stretch && { text: stretch.text, chance: stretch.chance * chance };
}
