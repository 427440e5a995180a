/**
 * Phrases in order, and between them the most letters that may lie in between. Case, accents and spaces mean nothing.
 * `a (b|c)|d` gives choices, `:` is a colon, comma or closing bracket, and `^` asks for the start of a line or sentence.
 * A choice with `!` keeps the shorter ones that it ends in from counting, as in `stop|!do not stop`.
 */
export type Pattern = readonly (string | number)[];

/** A gap that reaches into the next sentence. Those under 60 letters do not. */
export const nextSentence = 160;
