import { topicsOf } from "../documents/relevance.ts";
import { termsOf } from "../documents/terms.ts";
import { screen } from "../guard/untrusted.ts";
import { clears } from "../policy/labels.ts";
import { raiseLabel, taint } from "../turn/guards.ts";
import { Fault, notice } from "../turn/notice.ts";
import type { Passage } from "../workspace/library.ts";
import { maskedFor } from "../workspace/masking.ts";
import { welcome } from "../workspace/welcome.ts";
import { textOf } from "./parts.ts";
import { type Run, readerOf, workspaceOf } from "./run.ts";
import { maxSourceSpans, sourceIds } from "./sources.ts";
import type { Note } from "./state.ts";

/** A run that reads on and on keeps this many for its citations. */
const maxPassages = 60;

const followedQuestions = 3;

/** Read for each run and never cached, so that an edit holds on every replica at once. */
export async function bindInstructions(run: Run): Promise<void> {
  const { editedBy } = workspaceOf(run);
  if (editedBy) run.instructions = (await run.store.readInstructions(editedBy))?.text;
}

/** Before the first round-trip: the asker's notes, and the passages that bear on the question. */
export async function bindContext(run: Run): Promise<void> {
  const { turn, work } = run;
  if (work.seat?.query === null) {
    work.passages ??= [];
    return;
  }
  const { ceiling, policy } = welcome(turn.cell, turn.caller.principal, "assist");
  const wanted = [...new Set(run.notes.flatMap(({ sources }) => sources))];
  const readable =
    wanted.length > 0 ? await run.library.readable(turn.caller.principal, wanted) : new Map<string, string>();
  // An answer is lost with any document behind its notes, so such a note stays out of sessions that it has no bearing on.
  const asked = new Set(topicsOf(textOf(run.question)).flat());
  const bears = ({ text, sources }: Note): boolean =>
    sources.length === 0 || termsOf(text).some((term) => asked.has(term));
  run.notes = run.notes.filter(
    (note) => clears(policy.labels, ceiling, note.label) && note.sources.every((id) => readable.has(id)) && bears(note),
  );
  for (const note of run.notes) {
    note.text = bindText(run, { kind: "note", id: note.id, label: note.label }, note.text);
    for (const id of note.sources) addSource(run, id);
  }
  if (work.passages) return;
  const limit = workspaceOf(run).assistant.passages;
  work.passages = [];
  if (limit > 0) work.prebound = bindPassages(run, await relevantPassages(run, limit)).length;
}

/** "And when is it due?" is about nothing by itself, so after a cited answer it takes the subject of the questions before. */
async function relevantPassages(run: Run, limit: number): Promise<Passage[]> {
  const { library, history, question } = run;
  const own = await library.relevant(readerOf(run), run.work.seat?.query ?? textOf(question), limit);
  if (own.length > 0 || !history.at(-1)?.parts.some(({ type }) => type === "citation")) return own;
  const before = history.filter(({ role }) => role === "user").slice(-followedQuestions);
  for (const earlier of before.reverse()) {
    const theirs = await library.relevant(readerOf(run), textOf(earlier), limit);
    if (theirs.length > 0) return theirs;
  }
  return [];
}

/** Returns them as the model may see them, each with the number to cite it by. */
export function bindPassages(run: Run, passages: Passage[]): (Passage & { marker: number })[] {
  const bound = run.work.passages ?? [];
  return passages.map((passage) => {
    const { documentId: id, label, number } = passage;
    addSource(run, id);
    const safe = { ...passage, text: bindText(run, { kind: "document", id, label }, passage.text) };
    const known = bound.findIndex((each) => each.documentId === id && each.number === number);
    return { ...safe, marker: known >= 0 ? known + 1 : bound.length < maxPassages ? bound.push(safe) : 0 };
  });
}

/** The one way for untrusted text into a prompt. It raises the label, taints the session, and is recorded. */
export function bindText(
  run: Run,
  source: { kind: "document" | "note" | "knowledge" | "tool"; id: string; label: string },
  text: string,
): string {
  const { turn } = run;
  const screened = screen(maskedFor(turn.cell, turn.caller.principal, text));
  raiseLabel(turn, source.kind, source.label);
  taintSession(run, source.kind);
  turn.withheld += screened.withheld;
  if (!turn.bound.some(({ kind, id }) => kind === source.kind && id === source.id))
    turn.bound.push({ ...source, after: turn.decisions.length || undefined });
  return screened.text;
}

export function taintSession({ turn, session }: Run, source: Parameters<typeof taint>[1]): void {
  taint(turn, source);
  session.state.tainted = true;
}

/**
 * Asks again who may read what, before each round-trip and tool call. Earlier answers from a source that is gone are
 * left out from now on. If this answer has used one itself, it cannot go on.
 */
export async function checkSources(run: Run): Promise<void> {
  const { turn, answer, work } = run;
  const { sources } = run.session.state;
  if (sources.length === 0) return;
  const ids = sourceIds(sources);
  const readable = await run.library.readable(turn.caller.principal, ids);
  const unreadable = new Set(ids.filter((id) => !readable.has(id)));
  const begun = answer.parts.length > 0 || work.passages !== undefined || work.seat !== undefined;
  for (const span of sources.filter(({ id, to }) => to === undefined && unreadable.has(id))) {
    if (begun)
      throw new Fault(
        notice("forbidden", "A document that this answer drew on may no longer be read.", { recovery: "Ask again." }),
      );
    span.to = answer.seq;
  }
  run.unreadable = unreadable;
  for (const [id, label] of readable) {
    addSource(run, id);
    raiseLabel(turn, "document", label);
  }
}

export function addSource({ session: { state }, answer }: Run, id: string): void {
  if (state.sources.some((span) => span.id === id && span.to === undefined)) return;
  if (state.sources.length >= maxSourceSpans)
    throw new Fault(
      notice("too_large", `A session may draw on ${maxSourceSpans} documents.`, { recovery: "Start a new session." }),
    );
  state.sources.push({ id, from: answer.seq });
}
