import type { ChatRequest, ModelEvent } from "../../../cells/turn/model.ts";
import { profileNames } from "../../../cells/turn/profiles/names.ts";
import { detectProfile, profiles } from "../../../cells/turn/profiles/profiles.ts";
import type { Profile } from "../../../cells/turn/profiles/reader.ts";
import { Answer, type Fork, type Plan } from "./answer.ts";
import { ChatTemplate } from "./chat-template.ts";
import type { Completion, ModelTraits, Segment, Step } from "./completion.ts";
import { conversationOf, type Entry, paragraphs } from "./conversation.ts";
import { type Demands, demandsOf } from "./demands.ts";
import { refusal } from "./grammar/keywords.ts";
import { CallReader } from "./tools/call-reader.ts";
import { type Dialect, harmony, nativeDialect } from "./tools/dialect.ts";
import { afterRepeat, answeredCalls, generic, genericFork, inWords } from "./tools/generic.ts";

export type Prompter = {
  /** Throws a `Fault` for a request that this model cannot honour. */
  begin(request: ChatRequest): Completion;
};

type Protocol = { template: ChatTemplate; profile: Profile; dialect: Dialect };

/** A template gets the effort as trusted text, so it is one of these. */
const efforts = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

export function createPrompter(traits: ModelTraits): Prompter {
  const template = new ChatTemplate(traits);
  const profile = profiles[profileNames.find((name) => name === traits.profile) ?? detectProfile(traits)];
  const native = nativeDialect(template);
  // Harmony's calls can be read only by its own profile.
  const dialect = native && (native === harmony) === (profile === profiles.harmony) ? native : generic;
  return { begin: (request): Completion => begin(request, { template, profile, dialect }) };
}

function begin(request: ChatRequest, protocol: Protocol): Completion {
  const { template, dialect } = protocol;
  const { reasoningEffort } = request.sampling;
  if (reasoningEffort !== undefined) {
    const honoured = template.takesReasoningEffort || (reasoningEffort === "none" && template.canSkipThinking);
    if (!honoured) throw refusal("reasoning_effort", "is not taken by this model");
    if (!efforts.includes(reasoningEffort)) throw refusal("reasoning_effort", `must be one of ${efforts.join(", ")}`);
  }
  const demands = demandsOf(request);
  const { system, entries } = conversationOf(request.messages);
  const presented = dialect.present({ system: paragraphs(system, demands.instruction), entries }, demands.offered);
  const { prompt, sharedSegments } = template.render({ ...presented, reasoningEffort });
  const answer = new Answer(planOf(request, protocol, { demands, entries, prompt }));
  const { inject = [], grammar } = answer.start();
  return {
    prompt: [...prompt, ...inject.filter((segment) => segment.text !== "")],
    sharedSegments,
    grammar: grammar ?? undefined,
    // A model that was not trained for tools picks them, and copies values, reliably only when it is not sampled.
    temperature: dialect === generic && demands.offered.length > 0 ? 0 : undefined,
    read: (text): Step => answer.read(text),
    end: (cause): ModelEvent[] => answer.end(cause),
  };
}

function planOf(
  { parallelToolCalls: parallel, sampling }: ChatRequest,
  protocol: Protocol,
  { demands, entries, prompt }: { demands: Demands; entries: Entry[]; prompt: Segment[] },
): Plan {
  const { template, profile, dialect } = protocol;
  const { callable: tools, mustCall, json } = demands;
  const last = prompt.at(-1);
  const ending = last?.trusted ? last.text.trimEnd() : "";
  const tags = profile.thinking;
  const thinks = tags && template.source.includes(tags.close) && !ending.endsWith(tags.close);
  const fork = dialect === generic && tools.length > 0 ? genericFork(entries, demands) : forkOf(dialect, demands);
  const answered = dialect === generic && !mustCall ? answeredCalls(entries) : [];
  const channel = `<|start|>assistant<|channel|>${dialect === harmony ? "" : "final<|message|>"}`;
  return {
    reader: profile.reader({ thinking: tags !== undefined && ending.endsWith(tags.open) }),
    thinking: {
      opener: thinks || profile === profiles.harmony ? tags?.open : undefined,
      // A fork's lead would stand where the thinking belongs, and Harmony's fork needs a finished message before it.
      forced: profile === profiles.harmony || (fork?.lead.length ?? 0) > 0,
      after: profile === profiles.harmony ? channel : "\n\n",
    },
    fork,
    json,
    words: dialect === generic && tools.length > 0 ? inWords : null,
    calls:
      tools.length === 0
        ? undefined
        : {
            reader: new CallReader({ dialect, tools, parallel, answered }),
            trigger: dialect.trigger,
            inHeader: dialect === harmony,
            afterRepeat,
          },
    stop: sampling.stop,
  };
}

/** Undefined where the model may begin as it likes. */
function forkOf(dialect: Dialect, { callable, mustCall, json }: Demands): Fork | undefined {
  if (!mustCall && !json) return undefined;
  const [toCall, toContent] = dialect === harmony ? ["commentary ", "final<|message|>"] : ["", ""];
  const routes: Fork["routes"] = [];
  if (callable.length > 0) routes.push({ to: "call", text: toCall + dialect.opening, written: dialect.opening });
  if (!mustCall) routes.push({ to: "content", text: toContent, lead: "" });
  return { lead: [], routes };
}
