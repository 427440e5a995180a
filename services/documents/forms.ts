import { setImmediate as breathe } from "node:timers/promises";
import { type Asker, aliasedKeys, rawKeys } from "../../cells/documents/access.ts";
import { aliasedName, roomAliases } from "../../cells/documents/aliasing.ts";
import type { Piece } from "../../cells/documents/passages.ts";
import { indexedTerms, termsOfName } from "../../cells/documents/terms.ts";
import { replaceSpans } from "../../cells/guard/aliases.ts";
import { spreadValues } from "../../cells/guard/detect/spread.ts";
import { higher } from "../../cells/policy/labels.ts";
import type { Cell } from "../../cells/turn/ports.ts";
import { finderOf, labelOfText } from "../../cells/workspace/masking.ts";
import type { Form, StoredDocument } from "../store/documents/writing.ts";

const sliceMs = 8;

/** The highest of `atLeast` and what the markings and values in any of the texts give. */
export async function labelOfTexts(cell: Cell, asker: Asker, texts: string[], atLeast: string): Promise<string> {
  const labels = await mapGently(texts, (text) => labelOfText(cell, asker.workspace, text, atLeast));
  return labels.reduce((one, other) => higher(asker.policy.labels, one, other), atLeast);
}

/** The document as written and, if it is shared with another party, with aliases. */
export async function formsOf(
  { cell, aliasKey }: { cell: Cell; aliasKey: Uint8Array },
  asker: Asker,
  document: StoredDocument,
  pieces: Piece[],
): Promise<Form[]> {
  const { id, name, party } = document;
  const raw = { name, aliased: false, keys: rawKeys(document), passages: await indexed(name, pieces) };
  const keys = aliasedKeys(asker, document);
  if (party === null || keys.length === 0) return [raw];

  const texts = pieces.map(({ text }) => text);
  const find = finderOf(cell, asker.workspace);
  const spans = spreadValues(texts, await mapGently(texts, (text) => find(text)));
  const alias = roomAliases(aliasKey, asker.workspace.id);
  const hidden = await mapGently(pieces, ({ text, page }, at) => ({
    text: replaceSpans(text, spans[at] ?? [], alias),
    page,
  }));
  const shown = aliasedName(aliasKey, party, id);
  return [raw, { name: shown, aliased: true, keys, passages: await indexed(shown, hidden) }];
}

function indexed(name: string, pieces: Piece[]): Promise<Form["passages"]> {
  const nameTerms = termsOfName(name);
  return mapGently(pieces, (piece, at) => ({ ...piece, terms: indexedTerms(piece.text, nameTerms, at === 0) }));
}

/** Lets other requests in between slices of a long document. */
async function mapGently<In, Out>(items: In[], map: (item: In, at: number) => Out): Promise<Out[]> {
  const results: Out[] = [];
  let sinceMs = performance.now();
  for (const [at, item] of items.entries()) {
    results.push(map(item, at));
    if (performance.now() - sinceMs < sliceMs) continue;
    await breathe();
    sinceMs = performance.now();
  }
  return results;
}
