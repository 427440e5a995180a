// What the vendor says, and how a prompt asks it for something else. A gateway passes a cue on as ordinary text.

export const alias = "<EMAIL_1>";
export const lastWord = "farewell";

const words =
  `We have checked the order and will send the revised terms to ${alias} before the end of next week.`.split(" ");

/** As with a real tokeniser, the space comes before the word. */
export function tokensOf(count: number): string[] {
  const said = Array.from({ length: count - 1 }, (_, at) => words[at % words.length]);
  return [...said, lastWord].map((word, at) => (at === 0 ? `${word}` : ` ${word}`));
}

/** The first token always comes at once. */
export const paces = {
  instant: { tokens: 100, gapMs: 0 },
  brief: { tokens: 4, gapMs: 10 },
  slow: { tokens: 40, gapMs: 250 },
};

export type Pace = keyof typeof paces;

/** `fail` is a 500, `cut` breaks a stream off, and `tool` calls `mail_search` unless it has a result already. */
export type Cue = Pace | "fail" | "cut" | "tool";

export const cuePrefix = "[[vendor ";

export const cue = (name: Cue): string => `${cuePrefix}${name}]]`;
