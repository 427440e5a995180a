import { fence, fenceInstructions, untrustedNotice } from "../guard/untrusted.ts";
import { knowledgeText } from "../knowledge/context.ts";
import type { Mode } from "../tools/gate.ts";
import type { Message } from "../turn/message.ts";
import type { ChatRequest } from "../turn/model.ts";
import type { SessionMessage } from "./parts.ts";
import { type Run, workspaceOf } from "./run.ts";
import { isDerivedFrom } from "./sources.ts";
import type { Toolbox } from "./toolbox.ts";
import { answerOf, charsOf, clip, passageText, questionOf } from "./transcript.ts";

/** Cautious for prose. A prompt that is still too long is refused by its model, and made smaller. */
const charsPerToken = 3.2;

/** Of a model's context, what the prompt may take. The rest is for the answer. */
const promptShare = 0.75;

const duties: Record<Mode, string> = {
  ask: "Answer the question. You can read, and cannot change anything.",
  plan: "Find out what is needed, and then propose a plan. You can read, and cannot change anything.",
  agent: "Use the tools to do what is asked, and then say what you did.",
};

const isoDay = new Intl.DateTimeFormat("sv", { dateStyle: "short", timeZone: "UTC" });

/** `history` is in turns: each a question with its answer. `spare` is what is left for it, in characters. */
export type Prompt = { request: ChatRequest; history: Message[][]; spare: number; cut: boolean };

export function roomInChars(run: Run): number {
  const { catalog } = run.turn.cell;
  const entry = catalog.get(run.work.model) ?? [...catalog.values()].find(({ listing }) => listing.purpose === "chat");
  const tokens = Math.min(
    workspaceOf(run).assistant.contextTokens,
    promptShare * (entry?.contextTokens?.() ?? Infinity),
  );
  return Math.floor(tokens * charsPerToken);
}

/** What stays the same from turn to turn comes first, so that a model's evaluated prefix stays good. */
export function promptOf(run: Run, toolbox: Toolbox, room: number): Prompt {
  const { tools, manifest } = toolbox.offer();
  const { seat } = run.work;
  const results = run.answer.parts.filter(({ type }) => type === "tool_result").length;
  const rendering = {
    wireName: (name: string): string => toolbox.wireName(name),
    resultChars: Math.max(200, Math.floor(room / 2 / Math.max(2, results))),
  };
  const system: Message = { role: "system", parts: [{ type: "text", text: systemText(run, manifest, room) }] };
  const current = [currentQuestion(run, room), ...answerOf(run.answer, rendering, true)];
  const history: Message[][] = [];
  const past = { ...rendering, resultChars: Math.floor(room / 16) };
  for (const message of run.history) {
    if (message.role === "user") history.push([questionOf(message, Math.floor(room / 8), false)]);
    else history.at(-1)?.push(...answerOf(permitted(run, message), past, false));
  }
  const messages = [system, ...history.flat(), ...current];
  const spare = room - charsOf([system, ...current]) - (tools.length > 0 ? JSON.stringify(tools).length : 0);
  return {
    request: {
      messages,
      tools,
      toolChoice: "auto",
      parallelToolCalls: true,
      format: seat?.schema ? { type: "schema", name: "outputs", schema: seat.schema } : { type: "text" },
      sampling: seat?.sampling ?? { maxTokens: run.work.wishes?.maxTokens },
    },
    history,
    spare,
    cut:
      run.question.parts.some((part) => part.type === "file" && part.text.length > fileChars(run, room)) ||
      run.answer.parts.some((part) => part.type === "tool_result" && part.text.length > rendering.resultChars) ||
      notesText(run).length > room / 4,
  };
}

function fileChars({ question }: Run, room: number): number {
  return Math.floor(room / 2 / Math.max(1, question.parts.filter(({ type }) => type === "file").length));
}

/** The newest first, since the end may be cut. */
function notesText({ notes }: Run): string {
  return notes
    .map(({ text }) => `- ${text}`)
    .reverse()
    .join("\n");
}

function permitted({ session, unreadable }: Run, message: SessionMessage): SessionMessage {
  return isDerivedFrom(session.state.sources, unreadable, message.seq) ? { ...message, parts: [] } : message;
}

export function summaryOf({ session: { state }, unreadable }: Run): string | undefined {
  const { summary, sources } = state;
  return summary && !isDerivedFrom(sources, unreadable, summary.madeAt) ? summary.text : undefined;
}

/** None of this grants or limits anything: the gate reads only the policy. */
function systemText(run: Run, manifest: string | undefined, room: number): string {
  const { assistant, instructions: written, editedBy, id: workspace, organization } = workspaceOf(run);
  const instructions = (editedBy && run.instructions) ?? written;
  const { mode } = run.answer;
  const fields: Record<string, string> = {
    workspace,
    organization: organization ?? "",
    user: run.session.user,
    mode,
    date: isoDay.format(run.question.createdAtMs),
  };
  const briefing = assistant.briefing.replace(/\{\{\s*(\w+)\s*\}\}/g, (_, name: string) => fields[name] ?? "");
  const summary = summaryOf(run);
  const notes = notesText(run);
  const sections = [
    `${run.work.seat?.prompt ?? `${briefing} ${duties[mode]}`} ${untrustedNotice}`.trim(),
    instructions && fenceInstructions(instructions),
    run.work.wishes?.system,
    manifest,
    ...(run.operations ?? []).map((tool) => tool.briefing?.(run)),
    notes && `The user asked you to remember:\n${fence("notes", clip(notes, Math.floor(room / 4)))}`,
    summary && `The conversation so far:\n${fence("summary", clip(summary, Math.floor(room / 4)))}`,
  ];
  return sections.filter(Boolean).join("\n\n");
}

function currentQuestion(run: Run, room: number): Message {
  const { question, work } = run;
  const { role, parts } = questionOf(question, fileChars(run, room), true);
  if (run.known?.length) parts.unshift({ type: "text", text: knowledgeText(run, room / 6) });
  const passages: string[] = [];
  let left = room / (question.parts.some(({ type }) => type === "file") ? 4 : 2);
  for (const [at, passage] of (work.passages ?? []).slice(0, work.prebound).entries()) {
    if (at > 0 && passage.text.length > left) break;
    passages.push(fence("document", passageText({ ...passage, text: clip(passage.text, Math.floor(left)) }, at + 1)));
    left -= passage.text.length;
  }
  if (passages.length === 0) return { role, parts };
  const text = `${passages.join("\n")}\nUse these passages where they bear on the request, and cite them by number.\n`;
  return { role, parts: [{ type: "text", text }, ...parts] };
}
