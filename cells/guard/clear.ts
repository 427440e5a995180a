import type { ToolRequest } from "../tools/servers.ts";
import type { Contents, Field } from "../turn/contents.ts";
import { Fault, notice } from "../turn/notice.ts";
import { type AliasEntry, Aliases } from "./aliases.ts";
import type { Analyzer, Cleared } from "./cleared.ts";
import { mergeSpans } from "./detect/merge.ts";
import { spreadValues } from "./detect/spread.ts";
import type { Findings, ScanMemory } from "./findings.ts";
import type { Span, ValueKind } from "./kinds.ts";

export type Clearance<Request> = { request: Cleared<Request>; aliases: Aliases | undefined };

/** On a local route, the route itself is the guard, provided that the runtime is not made to fetch an address. */
export function clearForLocal<Request>({ request, linksOut }: Contents<Request>): Clearance<Request> {
  if (linksOut) {
    const more = { param: "messages", recovery: "Send the attachment itself, as a data: URL." };
    throw new Fault(notice("unsupported_attachment", "A local model fetches no attachment from an address.", more));
  }
  return { request: request as Cleared<Request>, aliases: undefined };
}

/** Puts an alias in place of every value found, wherever else in the request it stands as well. */
export function clearForRelay<Request>(
  { fields, rebuild }: Contents<Request>,
  { readings, spans }: Findings,
  known?: AliasEntry[],
): Clearance<Request> {
  const texts = readings.map(({ text }) => text);
  // A participant may be called `user` or `assistant`, which must not vanish from the prose.
  const certain = spans.map((found, at) =>
    fields[at]?.form === "participant" && !/^\p{Lu}\p{Ll}/u.test(texts[at] as string) ? [] : found,
  );
  const everywhere = spreadKnown(texts, certain, known);
  const aliases = new Aliases(texts, known);
  const hidden = fields.map(({ text, form }, at) => {
    const found = (form === "participant" ? spans[at] : everywhere[at]) as Span[];
    const style = form === "identifier" || form === "participant" ? "plain" : "angled";
    return found.length === 0
      ? text
      : (readings[at] as Findings["readings"][number]).rewrite(found, (value, type) =>
          aliases.aliasFor(type, value, style),
        );
  });
  return { request: rebuild(hidden) as Cleared<Request>, aliases };
}

/** A value that a session has hidden once stays hidden, though no detector would know it in its new place. */
function spreadKnown(texts: string[], spans: Span[][], known: AliasEntry[] = []): Span[][] {
  if (known.length === 0) return spreadValues(texts, spans);
  const whole = known.map(([, type, value]) => [{ start: 0, end: value.length, type }]);
  return spreadValues([...texts, ...known.map(([, , value]) => value)], [...spans, ...whole]);
}

export type ToolScan = { findings: Findings; known: AliasEntry[] | undefined; credentialsOnly: boolean };

/** The gate has yet to pass it. A `scan` of its arguments is needed for any server that is not self-hosted. */
export function clearForTool(request: ToolRequest, scan: ToolScan | undefined): Clearance<ToolRequest> {
  if (!scan) return { request: request as Cleared<ToolRequest>, aliases: undefined };
  const wanted = (type: ValueKind): boolean => !scan.credentialsOnly || type === "CREDENTIAL";
  const { readings, spans } = scan.findings;
  const fields: Field[] = [{ text: request.arguments, form: "json" }];
  const rebuild = ([hidden = ""]: string[]): ToolRequest => ({ ...request, arguments: hidden });
  const findings = { readings, spans: spans.map((found) => found.filter(({ type }) => wanted(type))) };
  const known = scan.credentialsOnly ? scan.known?.filter(([, type]) => wanted(type)) : scan.known;
  return clearForRelay({ request, fields, needs: [], linksOut: false, rebuild }, findings, known);
}

export type SecondOpinion = {
  analyze: Analyzer;
  language: string;
  memory: ScanMemory;
  scope: string;
  signal: AbortSignal;
};

/** Adds what a self-hosted analyzer finds. The caller has checked that it may see the turn. */
export async function withSecondOpinion({ readings, spans }: Findings, second: SecondOpinion): Promise<Findings> {
  const { analyze, language, memory, scope, signal } = second;
  const keys = readings.map(({ text }) => memory.keyOf(scope, text));
  const known = readings.map(({ text }, at) => (text.trim() === "" ? [] : memory.get(keys[at] as string)));
  const unknown = known.flatMap((found, at) => (found ? [] : at));
  const request = { texts: unknown.map((at) => readings[at]?.text as string), language };
  const answers = unknown.length > 0 ? await analyze(request as Cleared<typeof request>, signal) : [];
  for (const [place, at] of unknown.entries()) {
    known[at] = answers[place] as Span[];
    memory.set(keys[at] as string, answers[place] as Span[]);
  }
  return { readings, spans: spans.map((own, at) => mergeSpans([own, known[at] as Span[]])) };
}
