import { z } from "zod";
import type { Arguments } from "../tools/arguments.ts";
import type { HumanDecision } from "../tools/decision.ts";
import type { Effect } from "../tools/grant.ts";
import type { ToolDefinition } from "../tools/servers.ts";
import type { Passage } from "../workspace/library.ts";
import { bindPassages } from "./binding.ts";
import { type PartOf, type SessionPart, textOf } from "./parts.ts";
import { type Run, readerOf } from "./run.ts";
import { openSourceIds } from "./sources.ts";
import { type Note, noteLimits } from "./state.ts";
import { passageText } from "./transcript.ts";

/** What a tool gives back. A `note` or a `part` is saved in the same commit as the result, so it happens once. */
export type Outcome =
  | {
      status: PartOf<"tool_result">["status"];
      text: string;
      untrusted?: boolean;
      note?: Note | undefined;
      part?: SessionPart;
    }
  | { status: "decision_required"; ask: Pick<HumanDecision, "kind" | "question" | "options"> };

export type BuiltIn = {
  definition: ToolDefinition;
  effect: Effect;
  /** Where the arguments decide it. `effect` is then the mildest that it can be. */
  effectOf?(given: Arguments): Effect;
  /** It acts outside the session's commit, so it is recorded first, as a call to a server is. */
  touchesWorld?: boolean;
  /** For the system prompt, granted or not. */
  briefing?(run: Run): string;
  /** What is wrong with the arguments, if anything. */
  check(given: Arguments): string | undefined;
  /** `reply` is the person's, when it runs again after having asked. */
  run(run: Run, given: Arguments, reply: HumanDecision | undefined, callId: string): Promise<Outcome> | Outcome;
};

export function builtIn<Schema extends z.ZodObject>(
  [name, effect, description]: [string, Effect, string],
  schema: Schema,
  handle: (
    run: Run,
    given: z.output<Schema>,
    reply: HumanDecision | undefined,
    callId: string,
  ) => ReturnType<BuiltIn["run"]>,
): BuiltIn {
  const { $schema: _, ...parameters } = z.toJSONSchema(schema, { io: "input" });
  return {
    definition: { name, description, parameters, digest: name },
    effect,
    check(given): string | undefined {
      const { error } = schema.safeParse(given);
      return error && z.prettifyError(error);
    },
    run: (run, given, reply, callId) => handle(run, schema.parse(given), reply, callId),
  };
}

const line = z.string().trim().min(1).max(500);
const passagesAtOnce = 5;

function shown(run: Run, passages: Passage[]): string {
  return bindPassages(run, passages)
    .map((passage) => passageText(passage, passage.marker))
    .join("\n\n");
}

/** The person's own words come from no document. */
function noteOf({ turn, session, question }: Run, text: string): Note {
  const sources = textOf(question).toLowerCase().includes(text.toLowerCase())
    ? []
    : openSourceIds(session.state.sources);
  return { id: turn.cell.newId(), text, label: turn.label, sources, createdAtMs: turn.cell.nowMs() };
}

const askSchema = z.strictObject({
  question: z.string().trim().min(1).max(2000),
  kind: z
    .enum(["question", "choose", "review", "contribute"])
    .default("question")
    .describe("`contribute` keeps the answer as a note."),
  options: z.array(line).min(2).max(10).optional().describe("For `choose`."),
});

export const builtIns: BuiltIn[] = [
  builtIn(
    ["documents.search", "read", "Searches the workspace's documents."],
    z.strictObject({ query: line }),
    async (run, { query }) => {
      const passages = await run.library.search(readerOf(run), query, passagesAtOnce);
      return passages.length > 0
        ? { status: "success", text: shown(run, passages), untrusted: true }
        : { status: "success", text: "Nothing was found." };
    },
  ),
  builtIn(
    ["documents.read", "read", "Reads a document by its name, a few passages at a time."],
    z.strictObject({ name: line, from: z.int().min(1).max(1e6).default(1).describe("The first passage.") }),
    async (run, { name, from }) => {
      const read = await run.library.read(readerOf(run), name, from, passagesAtOnce);
      if (!read?.passages.length)
        return {
          status: "execution_failure",
          text: read ? `It has ${read.total} passages.` : "There is no such document.",
        };
      const next = from + read.passages.length;
      const more = next <= read.total ? `\n\nIt goes on with passage ${next} of ${read.total}.` : "";
      return { status: more ? "partial" : "success", text: shown(run, read.passages) + more, untrusted: true };
    },
  ),
  builtIn(
    ["drafts.write", "write", "Writes a draft for the user. It is sent nowhere."],
    z.strictObject({ title: line, text: z.string().min(1) }),
    (_, draft) => ({ status: "success", text: "The draft is saved.", part: { type: "draft", ...draft } }),
  ),
  builtIn(
    ["notes.remember", "write", "Remembers something for this user's later sessions."],
    z.strictObject({ text: z.string().trim().min(1).max(noteLimits.chars) }),
    (run, { text }) =>
      run.noteCount < noteLimits.count
        ? { status: "success", text: "It is remembered.", note: noteOf(run, text) }
        : { status: "execution_failure", text: `The user already has ${noteLimits.count} notes.` },
  ),
  builtIn(
    ["user.ask", "read", "Asks the user a question, and waits for the answer."],
    askSchema,
    (run, { question, kind, options }, reply) => {
      if (kind === "choose" && !options) return { status: "validation_failure", text: "`choose` needs options." };
      if (!reply) return { status: "decision_required", ask: { kind: options ? "choose" : kind, question, options } };
      if (reply.status === "expired") return { status: "decision_required", text: "The user did not answer in time." };
      const { status, answer = "" } = reply;
      const verdict =
        { approved: "The user accepts it. ", denied: "The user declines. " }[status as string] ?? "The user says: ";
      const kept = kind === "contribute" && status === "answered" && run.noteCount < noteLimits.count;
      return {
        status: "success",
        text: verdict + answer,
        note: kept ? noteOf(run, `${question} ${answer}`.slice(-noteLimits.chars)) : undefined,
      };
    },
  ),
];
