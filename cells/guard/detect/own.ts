import type { RE2JS } from "re2js";
import { compilePattern } from "../../policy/pattern.ts";
import type { Finder, Span, ValueKind } from "../kinds.ts";
import { fold, unfold } from "./fold.ts";
import { Lexicon } from "./lexicon.ts";
import { mergeSpans } from "./merge.ts";

/** A workspace's own terms (whole words, in any case) and RE2 patterns. */
export function ownFinder(own: { terms: string[]; patterns: string[] }): Finder {
  if (own.terms.length + own.patterns.length === 0) return () => [];
  const phrases = own.terms.map((term): [string, ValueKind] => [lowered(fold(term).text), "TERM"]);
  const lexicon = phrases.length > 0 ? new Lexicon(phrases) : undefined;
  const patterns = own.patterns.map(compilePattern);
  return (text) => {
    const folded = fold(text);
    const found = [lexicon?.find(lowered(folded.text)) ?? [], ...patterns.map((one) => matches(one, folded.text))];
    return mergeSpans([unfold(folded, mergeSpans(found))]);
  };
}

/** Keeps every offset: the dotted capital I is the one letter that grows in lower case. */
function lowered(text: string): string {
  return text.replaceAll("İ", "i").toLowerCase().replaceAll("ς", "σ");
}

function matches(pattern: RE2JS, text: string): Span[] {
  const spans: Span[] = [];
  const matcher = pattern.matcher(text);
  while (matcher.find()) {
    if (matcher.end() > matcher.start()) spans.push({ start: matcher.start(), end: matcher.end(), type: "TERM" });
  }
  return spans;
}
