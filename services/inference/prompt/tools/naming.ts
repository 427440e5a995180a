import type { Tool } from "../../../../cells/turn/model.ts";

const label = "Tool needed:";
const needless = ["writing", "small talk", "history", "geography", '"What is ...?" facts']
  .map((kind) => `Tool needed for ${kind}: none\n`)
  .join("");
const quotedLength = 200;
/** Words are compared by their beginnings, so that "convert" meets "conversion". */
const stemLength = 5;

const commonWords = new Set(
  `the and for are was you not can get has had how who why its any all one use may out about from with that this what
   when where which will would could should have does into your their there them they then than some given please tell
   give using based current specific specified return returns tool function`.split(/\s+/),
);

/**
 * What is written for a model before it names a tool or none. Asked plainly, the smallest models name a tool for every
 * request. So where a request has no number and no word in common with any tool, examples of none come first. That
 * tips a model that was guessing, while one that understands the request still names its tool.
 */
export function namingLeads(tools: Tool[]): (request: string) => string {
  const known = new Set(tools.flatMap(({ name, description }) => wordsOf(`${name} ${description ?? ""}`).map(stem)));
  return (request) => {
    const plain = request.length > quotedLength || /\d/.test(request);
    if (plain || wordsOf(request).some((word) => known.has(stem(word)))) return label;
    return `${needless}Tool needed for "${request.trim()}":`;
  };
}

function wordsOf(text: string): string[] {
  const spaced = text.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2").toLowerCase();
  return (spaced.match(/\p{L}{3,32}/gu) ?? []).filter((word) => !commonWords.has(word));
}

function stem(word: string): string {
  return word.replace(/(?<=...)(ing|s)$/, "").slice(0, stemLength);
}
