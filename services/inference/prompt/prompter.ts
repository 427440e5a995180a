import type { ChatRequest, ModelEvent } from "../../../cells/turn/model.ts";
import { profileNames } from "../../../cells/turn/profiles/names.ts";
import { detectProfile, profiles } from "../../../cells/turn/profiles/profiles.ts";
import type { Reading } from "../../../cells/turn/profiles/reader.ts";
import { StopSequences } from "../../../cells/turn/profiles/stop-sequences.ts";
import { ChatTemplate } from "./chat-template.ts";
import type { Completion, ModelTraits, Step } from "./completion.ts";
import { conversationOf } from "./conversation.ts";

export type Prompter = {
  /** Throws a `Fault` for a request that this model cannot honour. */
  begin(request: ChatRequest): Completion;
};

export function createPrompter(traits: ModelTraits): Prompter {
  const template = new ChatTemplate(traits);
  const profile = profiles[profileNames.find((name) => name === traits.profile) ?? detectProfile(traits)];
  return {
    begin(request: ChatRequest): Completion {
      const reader = profile.reader();
      const stops = new StopSequences(request.sampling.stop);
      const eventsOf = (readings: Reading[]): ModelEvent[] =>
        readings.flatMap((reading): ModelEvent[] => {
          if (reading.type === "thinking") return [{ type: "thinking", text: reading.text }];
          const text = reading.type === "text" ? stops.read(reading.text) : "";
          return text ? [{ type: "text", text }] : [];
        });
      return {
        ...template.render(conversationOf(request.messages)),
        grammar: undefined,
        read: (text): Step => ({ events: eventsOf(reader.read(text)), done: stops.matched !== undefined }),
        end(cause): ModelEvent[] {
          const events = eventsOf(reader.end());
          const text = stops.end();
          if (text) events.push({ type: "text", text });
          const stopSequence = stops.matched;
          return [...events, { type: "finish", reason: stopSequence ? "stop" : cause, stopSequence }];
        },
      };
    },
  };
}
