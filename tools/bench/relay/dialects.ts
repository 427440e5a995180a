import type { Json } from "../../../test/support/fake-vendor.ts";

export type Message = { role: "user" | "assistant"; content: string };

type Wire = {
  path: string;
  body(messages: Message[]): object;
  textOfAnswer(answer: Json): string | undefined;
  textOfEvent(event: Json): string | undefined;
};

export const dialects = {
  chat: {
    path: "/v1/chat/completions",
    body: (messages): object => ({ messages }),
    textOfAnswer: (answer): string => answer.choices?.[0]?.message.content,
    textOfEvent: (event): string => event.choices?.[0]?.delta?.content,
  },
  responses: {
    path: "/v1/responses",
    body: (input): object => ({ input, store: false }),
    textOfAnswer: (answer): string => answer.output?.at(-1)?.content?.[0]?.text,
    textOfEvent: (event): string => (event.type === "response.output_text.delta" ? event.delta : ""),
  },
  messages: {
    path: "/v1/messages",
    body: (messages): object => ({ messages, max_tokens: 1024 }),
    textOfAnswer: (answer): string => answer.content?.[0]?.text,
    textOfEvent: (event): string => event.delta?.text,
  },
} satisfies Record<string, Wire>;

export type Dialect = keyof typeof dialects;

export const dialectNames = Object.keys(dialects) as Dialect[];
