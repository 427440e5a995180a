import type { Finder, Span } from "../kinds.ts";
import { fold, unfold } from "./fold.ts";
import { mergeSpans } from "./merge.ts";
import { scan } from "./scan.ts";
import { scanTables } from "./tables.ts";

/** Every built-in kind of value, in the offsets of the text as it was given. */
export function createDetector(finders: { names: Finder }): Finder {
  return (text) => {
    const folded = fold(text);
    const spans = mergeSpans([scan(folded.text), scanTables(folded.text), finders.names(folded.text)]);
    return folded.text === text ? spans : mergeSpans([unfold(folded, spans), literalSecrets(text)]);
  };
}

/** In a password, `%20` or `\n` may be just those characters, and folding them would end it early. */
function literalSecrets(text: string): Span[] {
  if (!/[%\\]/.test(text)) return [];
  return scan(text).filter(({ type, end }) => type === "CREDENTIAL" && text[end - 1] !== "\\");
}
