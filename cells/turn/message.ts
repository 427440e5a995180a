/** The one message model. Wire formats are translated to it at the edges and nowhere else. */
export type Message = { role: Role; parts: Part[]; name?: string | undefined };

export type Role = "system" | "user" | "assistant" | "tool";

export type Part = TextPart | ThinkingPart | ToolCallPart | ToolResultPart | AttachmentPart;

export type TextPart = { type: "text"; text: string };

export type ThinkingPart = { type: "thinking"; text: string };

/** `arguments` stays JSON text: parsing and printing it again would change numbers and key order. */
export type ToolCallPart = { type: "tool_call"; id: string; name: string; arguments: string };

export type ToolResultPart = { type: "tool_result"; callId: string; text: string; isError?: boolean | undefined };

export const attachmentKinds = ["image", "audio", "pdf"] as const;
export type AttachmentKind = (typeof attachmentKinds)[number];

/** `url` is a `data:` URL or an address that the model's host would fetch. A cell never fetches it. */
export type AttachmentPart = { type: "attachment"; kind: AttachmentKind; url: string; name?: string | undefined };
