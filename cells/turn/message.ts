/** The one message model. Wire formats are translated to it at the edges and nowhere else. */
export type Message = {
  role: Role;
  parts: Part[];
  name?: string | undefined;
  /** The caller asks a provider to cache the prompt up to here. It never changes an answer. */
  cache?: boolean | undefined;
};

export type Role = "system" | "user" | "assistant" | "tool";

export type Part = TextPart | ThinkingPart | ToolCallPart | ToolResultPart | AttachmentPart;

export type TextPart = { type: "text"; text: string };

/** `signature` is what a provider needs back to go on from this thinking, sealed by the egress service. */
export type ThinkingPart = { type: "thinking"; text: string; signature?: string | undefined };

/** `arguments` stays JSON text: parsing and printing it again would change numbers and key order. */
export type ToolCallPart = { type: "tool_call"; id: string; name: string; arguments: string };

export type ToolResultPart = { type: "tool_result"; callId: string; text: string; isError?: boolean | undefined };

export const attachmentKinds = ["image", "audio", "pdf"] as const;
export type AttachmentKind = (typeof attachmentKinds)[number];

/** `url` is a `data:` URL or an address that the model's host would fetch. A cell never fetches it. */
export type AttachmentPart = {
  type: "attachment";
  kind: AttachmentKind;
  url: string;
  name?: string | undefined;
  detail?: string | undefined;
};
