import { looksInjected } from "../guard/untrusted.ts";
import type { ToolDefinition } from "./servers.ts";
import { wordsOf } from "./words.ts";

const heading = "Call tools_search with a few words to find a tool and make it callable. Tools by server and prefix:";
/** What is left of 600 after the heading and the last line, with a margin. */
const maxListTokens = 540;
const maxTellingWords = 4;

type Family = { prefix: string; count: number; words: string[] };
type Server = { name: string; count: number; families: Family[] };

const nameWords = new WeakMap<ToolDefinition, string[]>();

/** The granted families, in under 600 tokens. Of a server's own text it shows only single words of tools' names. */
export function manifestOf(tools: ToolDefinition[]): string {
  const servers = serversOf(tools);
  let list = listOf(servers, maxTellingWords);
  if (list.count < tools.length) list = listOf(servers, 2);
  const rest = tools.length - list.count;
  return [heading, ...list.lines, ...(rest > 0 ? [`${rest} more tools are not listed.`] : [])].join("\n");
}

/** Servers get their room first, then each one's next family in turn. `count` is how many tools the lines stand for. */
function listOf(servers: Server[], wordsEach: number): { lines: string[]; count: number } {
  let room = maxListTokens;
  const take = (text: string): boolean => {
    const tokens = mostTokens(text);
    if (tokens > room) return false;
    room -= tokens;
    return true;
  };
  const lines = servers
    .map((server) => ({ server, text: `${server.name} (${server.count})`, described: 0 }))
    .filter(({ text }) => take(`${text}\n`));
  const ranked = lines.flatMap((line) => line.server.families.map((family, rank) => ({ line, family, rank })));
  for (const { line, family } of ranked.sort((a, b) => a.rank - b.rank)) {
    const words = family.words.slice(0, wordsEach).map((word) => ` ${word}`);
    const text = `${line.described === 0 ? ":" : ";"} ${family.prefix} (${family.count})${words.join("")}`;
    if (!take(text)) continue;
    line.text += text;
    line.described += family.count;
  }
  const count = lines.reduce((sum, { server, described }) => sum + (described || server.count), 0);
  return { lines: lines.map(({ text }) => text), count };
}

/** A token for each character, less one for each syllable so common that even a small vocabulary joins some of it. */
function mostTokens(text: string): number {
  return text.length - (text.match(/[ b-df-hk-npr-t][aeiou][b-dfgl-npr-t]| [b-df-hk-npr-t][aeiou]/g)?.length ?? 0);
}

function serversOf(tools: ToolDefinition[]): Server[] {
  const named = tools.filter(({ name }) => /^[\w-]{1,64}\./.test(name));
  return largestFirst(named, ({ name }) => name.slice(0, name.indexOf("."))).map(([name, members]) => ({
    name,
    count: members.length,
    families: familiesOf(members),
  }));
}

function nameWordsOf(tool: ToolDefinition): string[] {
  const known = nameWords.get(tool);
  if (known) return known;
  const name = tool.name.slice(tool.name.indexOf(".") + 1).slice(0, 200);
  const words = looksInjected(name) ? [] : wordsOf(name).map((word) => word.replace(/\d+$/, ""));
  const result = [...new Set(words.filter((word) => /^[a-z][a-z\d]{1,19}$/.test(word)))];
  nameWords.set(tool, result);
  return result;
}

function familiesOf(tools: ToolDefinition[]): Family[] {
  const worded = tools.map(nameWordsOf).filter((words) => words.length > 0);
  return largestFirst(worded, ([prefix]) => prefix as string).map(([prefix, members]) => {
    const others = members.flatMap((words) => words.slice(1));
    return { prefix, count: members.length, words: largestFirst(others, (word) => word).map(([word]) => word) };
  });
}

/** Ties go by key, so that the order of the tools changes nothing and prompt caches hold. */
function largestFirst<T>(items: T[], keyOf: (item: T) => string): [key: string, members: T[]][] {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const members = groups.get(key);
    if (members) members.push(item);
    else groups.set(key, [item]);
  }
  return [...groups].sort(([a, first], [b, second]) => second.length - first.length || (a < b ? -1 : 1));
}
