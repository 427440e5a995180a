import type { Answer, EventOf } from "../api/client.ts";

export type Message = Answer<"GET /v1/sessions/{id}">["messages"][number];
export type Part = Message["parts"][number];
export type PartOf<Type> = Extract<Part, { type: Type }>;
export type TurnEvent = EventOf<"GET /v1/sessions/{id}/events">;

export function draftOf(id: string, role: Message["role"], parts: Part[]): Message {
  const unknown = { model: null, provider: null, route: null, receipt: null, rating: null };
  return {
    id,
    role,
    parts,
    status: role === "user" ? "completed" : "running",
    mode: "ask",
    label: "",
    degraded: false,
    receipts: [],
    createdAtMs: Date.now(),
    ...unknown,
  };
}

/** A stream starts from the message's beginning, so `start` clears what was shown. */
export function applied(message: Message, event: TurnEvent): Message {
  if (event.type === "start") return { ...message, id: event.id, status: "running", parts: [] };
  if (event.type === "end") return event.message;
  const parts = message.parts.slice(0, event.type === "reset" ? event.part : undefined);
  if (event.type === "part") parts[event.part] = event.value;
  else if (event.type !== "reset")
    parts[event.part] = {
      type: event.type,
      text: ((parts[event.part] as PartOf<"text"> | undefined)?.text ?? "") + event.text,
    };
  return { ...message, parts };
}

export const textOf = ({ parts }: Message): string =>
  parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
