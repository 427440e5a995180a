import type { Analyzer } from "../../cells/guard/cleared.ts";
import type { Span, ValueKind } from "../../cells/guard/kinds.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import { unreadable } from "./failures.ts";
import type { Provider } from "./provider.ts";

type Finding = { entity_type: string; start: number; end: number };

const callsAtOnce = 4;
/** Presidio gives any run of digits a score below this, and a phone number without context one just above. */
const minScore = 0.35;

const leftAlone = /^(DATE_TIME|NRP|ORGANIZATION|LOCATION|URL)$/;
const kinds: [RegExp, ValueKind][] = [
  [/^PERSON$/, "PERSON"],
  [/^EMAIL/, "EMAIL"],
  [/^PHONE/, "PHONE"],
  [/^IBAN/, "IBAN"],
  [/^CREDIT_CARD$/, "CARD"],
  [/^IP_ADDRESS$/, "IP"],
  [/^(STREET_)?ADDRESS$/, "ADDRESS"],
  [/BANK|VEHICLE/, "RECORD"],
  [/^[A-Z]{2}_/, "NATIONAL_ID"],
];

export function presidioAnalyzer(provider: Provider, path: string): Analyzer {
  return async ({ texts, language }, signal): Promise<Span[][]> => {
    const spans: Span[][] = texts.map(() => []);
    const waiting = [...texts.entries()].filter(([, text]) => /\S/.test(text));
    const work = async (): Promise<void> => {
      for (let next = waiting.pop(); next; next = waiting.pop()) {
        const [at, text] = next;
        const body = JSON.stringify({ text, language, score_threshold: minScore });
        spans[at] = await provider.json(path, body, signal, (findings: Finding[]) => spansOf(findings, text));
      }
    };
    try {
      await Promise.all(Array.from({ length: callsAtOnce }, work));
      return spans;
    } catch {
      waiting.length = 0;
      signal.throwIfAborted();
      // Presidio's own message could quote text that has not been redacted.
      const recovery = "Try again. If it goes on, ask an operator to check the workspace's Presidio analyzer.";
      throw new Fault(notice("internal", "A detector of personal data failed.", { recovery }), { final: true });
    }
  };
}

/** A type that is not known comes from the operator's own recognizer, and is hidden as a record number. */
function spansOf(findings: Finding[], text: string): Span[] {
  const offsetOf = utf16Offsets(text);
  return findings
    .filter((finding) => !leftAlone.test(finding.entity_type))
    .map((finding) => {
      const [start, end] = [offsetOf(finding.start), offsetOf(finding.end)];
      if (start === undefined || end === undefined || start >= end) throw unreadable();
      return { start, end, type: kinds.find(([shape]) => shape.test(finding.entity_type))?.[1] ?? "RECORD" };
    });
}

/** Python counts code points. */
function utf16Offsets(text: string): (codePoint: number) => number | undefined {
  if (!/[\ud800-\udbff]/.test(text))
    return (at) => (Number.isInteger(at) && at >= 0 && at <= text.length ? at : undefined);
  const offsets = [0];
  let offset = 0;
  for (const character of text) {
    offset += character.length;
    offsets.push(offset);
  }
  return (at) => (Number.isInteger(at) ? offsets[at] : undefined);
}
