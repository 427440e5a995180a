import type { Span } from "../kinds.ts";
import { assignedSecret, spokenSecret, urlPassword } from "./assigned-secrets.ts";
import { endOfMatch, isAsciiLetterOrDigit, isDigit } from "./characters.ts";
import { emailAround } from "./email.ts";
import { ipv6Around } from "./ip.ts";
import { keyAt, privateKeyAt } from "./keys.ts";
import { numberAt } from "./numbers.ts";

/** Nearly every value holds one of these, and prose holds few. A hyphen counts only where a key could follow. */
const trigger = /[-\d:=@_](?:(?<![-_])|(?=[\w-]{12}|----BEGIN|[a-z]{1,5}[-_]\w))/g;

/** The few that need not: keys that may be all letters, and passwords given in a sentence. */
const wordTrigger = /AKIA|ASIA|AIza|SG\.|assw|nnwo| passe |seña|asło|htwo/g;

const restOfWord = /[A-Za-z\d]*/y;

/**
 * All the kinds that have a shape or a label, in folded text. Every look around a trigger is bounded or is never
 * repeated, which keeps the time linear. The spans may overlap.
 */
export function scan(text: string): Span[] {
  const spans: Span[] = [];
  let floor = 0;
  trigger.lastIndex = 0;
  while (trigger.test(text)) {
    const at = trigger.lastIndex - 1;
    const code = text.charCodeAt(at);
    let next = at + 1;
    let span: Span | undefined;
    if (code === 0x40) span = emailAround(text, at);
    else if (code === 0x3d) span = assignedSecret(text, at);
    else if (code === 0x3a) span = urlPassword(text, at) ?? ipv6Around(text, at) ?? assignedSecret(text, at);
    else {
      let start = at;
      while (start > floor && isAsciiLetterOrDigit(text.charCodeAt(start - 1))) start--;
      if (isDigit(code)) {
        next = endOfMatch(restOfWord, text, at);
        span =
          (start < at || next - at > 15 ? keyAt(text, start) : undefined) ?? numberAt(text, start, next, spans.at(-1));
      } else span = start < at ? keyAt(text, start) : privateKeyAt(text, at);
    }
    if (span) {
      spans.push(span);
      // What follows a password in a URL is a host, not the rest of an email address.
      next = Math.max(next, span.end + (code === 0x3a && text.charCodeAt(span.end) === 0x40 ? 1 : 0));
    }
    floor = next;
    trigger.lastIndex = next;
  }
  scanWords(text, spans);
  return spans;
}

function scanWords(text: string, spans: Span[]): void {
  wordTrigger.lastIndex = 0;
  for (let match = wordTrigger.exec(text); match; match = wordTrigger.exec(text)) {
    const span = keyAt(text, match.index) ?? spokenSecret(text, wordTrigger.lastIndex - 1);
    if (!span) continue;
    spans.push(span);
    wordTrigger.lastIndex = span.end;
  }
}
