import { fence } from "../guard/untrusted.ts";
import { addSource, bindText } from "../session/binding.ts";
import { textOf } from "../session/parts.ts";
import { type Run, readerOf, workspaceOf } from "../session/run.ts";
import { clip } from "../session/transcript.ts";
import type { Known } from "./entry.ts";

/** The answer is from then on derived from the entry and from each document behind it. */
export function bindEntry(run: Run, { id, label, text, documents }: Known): string {
  for (const source of [id, ...documents.map((document) => document.id)]) addSource(run, source);
  return bindText(run, { kind: "knowledge", id, label }, text);
}

/** Asked anew for each stretch of work, so that an entry that was taken out meanwhile stays out. */
export async function bindKnowledge(run: Run): Promise<void> {
  const question = run.work.seat ? run.work.seat.query : textOf(run.question);
  const { entries } = workspaceOf(run).assistant.knowledge;
  if (!run.knowledge || !question || entries === 0) return;
  run.known = (await run.knowledge.relevant(readerOf(run), question, entries)).map((entry) => bindEntry(run, entry));
}

/** The best entry is cut if it must be, and the others are given whole or not at all. */
export function knowledgeText({ known = [] }: Run, roomChars: number): string {
  const given: string[] = [];
  let left = Math.floor(roomChars);
  for (const text of known) {
    if (given.length > 0 && text.length > left) continue;
    given.push(`- ${clip(text, left)}`);
    left -= text.length;
  }
  return given.length > 0 ? `Reviewed knowledge of this workspace:\n${fence("notes", given.join("\n"))}\n` : "";
}
