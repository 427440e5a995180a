import { type RunPorts, workspaceOf } from "../session/run.ts";
import type { TurnEvent } from "../turn/chat.ts";
import { raiseLabel } from "../turn/guards.ts";
import type { Message } from "../turn/message.ts";
import type { ChatRequest } from "../turn/model.ts";
import { Fault, notice } from "../turn/notice.ts";
import { closeRecord, openRecord, recordFailure } from "../turn/record.ts";
import type { Turn } from "../turn/turn.ts";
import { labelOfText } from "../workspace/masking.ts";
import { convene, requireReady, type Workflow } from "./convene.ts";
import { needOfSession } from "./definition.ts";
import { Proceedings } from "./proceedings.ts";
import { resultOf } from "./result.ts";

const nothing = async (): Promise<undefined> => undefined;
const none = async (): Promise<never[]> => [];

/** A stateless turn holds only what its caller sent, and keeps none of it. */
const bare: RunPorts = {
  store: { commitSession: async () => true, findDecision: nothing, findApproval: nothing, readInstructions: nothing },
  library: { search: none, relevant: none, read: nothing, readable: async () => new Map() },
  servers: {
    places: new Map(),
    list: none,
    call: async () => ({ status: "not_sent", text: "A stateless turn has no tools." }),
  },
};

/** A council as a model. Its members' turns carry the tokens, and this turn's receipt names theirs. */
export async function* runCouncilChat(
  turn: Turn,
  workflow: Workflow,
  request: ChatRequest,
): AsyncGenerator<TurnEvent[]> {
  const [members, usage] = [[] as string[], { inputTokens: 0, cachedTokens: 0, outputTokens: 0 }];
  const candidate: NonNullable<Turn["candidate"]> = {
    model: `council/${workflow.name}`,
    route: "local",
    degraded: false,
  };
  function ended(member: Turn): void {
    if (member.record === "closed") members.push(member.id);
    if (member.candidate?.route === "relay") candidate.route = "relay";
    for (const key of ["inputTokens", "cachedTokens", "outputTokens"] as const) usage[key] += member.usage[key];
  }
  let last: TurnEvent[];
  try {
    requireStateless(workflow, request);
    const {
      input,
      cell,
      caller: { session: tag },
    } = turn;
    // A banner counts by its place in its own message.
    for (const message of request.messages)
      raiseLabel(turn, "marking", labelOfText(cell, workspaceOf({ turn }), textOf(message), turn.label));
    const convened = convene(turn, {
      id: turn.id,
      workflow,
      parts: [{ type: "text", text: taskOf(request.messages) }],
      briefs: {},
    });
    [turn.input, turn.council, turn.caller.session] = [input, { id: turn.id, members }, tag];
    requireReady(convened);
    const sampling = Object.fromEntries(Object.entries(request.sampling).filter(([, value]) => value !== undefined));
    for (const seat of convened.seats) seat.sampling = sampling;
    await openRecord(turn);
    const proceedings = new Proceedings(
      { ...bare, cell, caller: turn.caller, changed(): void {}, ended },
      convened.session,
      [convened.task],
    );
    const conclusion = await proceedings.conduct();
    const text = resultOf(convened.session.state.council, conclusion, proceedings.calls).summary;
    const cut = conclusion.summary.some((key) =>
      proceedings.calls.get(key)?.parts.some((part) => part.type === "notice" && part.code === "answer_cut"),
    );
    const parts = [{ type: "text" as const, text }];
    [turn.output, turn.candidate] = [cell.saltedDigest(JSON.stringify(parts)), candidate];
    await closeRecord(turn, "completed");
    last = [{ type: "start", ...candidate }, ...parts, { type: "end", reason: cut ? "length" : "stop", parts, usage }];
  } catch (error) {
    last = [{ type: "notice", notice: await recordFailure(turn, error) }];
  }
  yield last;
}

function requireStateless({ name, definition }: Workflow, { tools, format, messages }: ChatRequest): void {
  const refuse = (param: string, message: string, recovery = "Leave it out, or choose a model."): never => {
    throw new Fault(notice("invalid_request", message, { param, recovery }));
  };
  const need = needOfSession(definition);
  if (need)
    refuse(
      "model",
      `The council ${name} ${need}, so it cannot answer as a model.`,
      "Start it with POST /v1/council-runs.",
    );
  if (tools.length > 0) refuse("tools", "A council calls none of the caller's tools.");
  if (format.type !== "text") refuse("response_format", "A council answers in text.");
  if (messages.some(({ parts }) => parts.some(({ type }) => type === "attachment")))
    throw new Fault(notice("unsupported_attachment", "A council reads only text.", { param: "messages" }));
}

const textOf = ({ parts }: Message): string =>
  parts.flatMap((part) => (part.type === "text" || part.type === "tool_result" ? part.text : [])).join("\n");

/** The whole conversation is the task, so that nothing of it is ever cut. */
function taskOf(messages: Message[]): string {
  const spoken = messages.filter(({ role }) => role !== "system");
  return messages
    .map((message) => (spoken.length > 1 && message.role !== "system" ? `${message.role}:\n` : "") + textOf(message))
    .join("\n\n");
}
