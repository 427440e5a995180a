import type { SessionPart, ShownMessage } from "../../cells/session/parts.ts";
import { planText } from "../../cells/session/transcript.ts";

/** Everything that a person or a model wrote stands in a code block, so that no viewer loads or runs any of it. */
export function markdownOf({ role, model, provider, receipt, label, parts }: ShownMessage): string {
  const by = role === "user" ? "User" : `Assistant${model ? ` (${model}, ${provider})` : ""}`;
  return `## ${by}\n\n${parts.map(partMarkdown).join("\n\n")}\n\nLabel: ${label}.${receipt ? ` Receipt: ${receipt}.` : ""}\n\n`;
}

export function quoted(text: string): string {
  const fence = "`".repeat(Array.from(text.matchAll(/`+/g)).reduce((most, [run]) => Math.max(most, run.length), 2) + 1);
  return `${fence}text\n${text}\n${fence}`;
}

function partMarkdown(part: SessionPart): string {
  switch (part.type) {
    case "text":
      return quoted(part.text);
    case "thinking":
      return `Thinking:\n\n${quoted(part.text)}`;
    case "attachment":
      return `An attached ${part.kind}:\n\n${quoted(part.name)}`;
    case "file":
      return `An attached file:\n\n${quoted(`${part.name}\n${part.text}`)}`;
    case "tool_call":
      return `A tool call:\n\n${quoted(`${part.name} ${part.arguments}`)}`;
    case "tool_result":
      return `Its result (${part.verdict}, ${part.status}):\n\n${quoted(part.text)}`;
    case "approval":
      return `A person was asked, in decision ${part.decision}.`;
    case "citation":
      return `Source ${part.marker}:\n\n${quoted(`${part.document}${part.page ? `, page ${part.page}` : ""}\n${part.text}`)}`;
    case "draft":
      return `A draft:\n\n${quoted(`${part.title}\n\n${part.text}`)}`;
    case "plan":
      return quoted(planText(part));
    case "notice":
      return `A notice (${part.code}):\n\n${quoted(part.message)}`;
    case "withheld":
      return "Withheld: it drew on something that you may no longer read.";
  }
}
