import type { Filter } from "./event.ts";
import type { Finding } from "./examination.ts";
import type { Tally } from "./tally.ts";
import { findingInWords, numberOf } from "./words.ts";

type Markup = { markup: string };
type Piece = string | number | Markup | Piece[];

function markupOf(piece: Piece): string {
  if (Array.isArray(piece)) return piece.map(markupOf).join("");
  if (typeof piece === "object") return piece.markup;
  return String(piece)
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`)
    .replace(/[\p{Cc}\p{Bidi_Control}]/gu, "\ufffd");
}

/** Whatever is put into the template is text, unless it came from another. */
function html(parts: TemplateStringsArray, ...pieces: Piece[]): Markup {
  return { markup: String.raw({ raw: parts }, ...pieces.map(markupOf)) };
}

const style = html`
:root { color-scheme: light dark; --ink: #1c2024; --paper: #fff; --faint: #5c6570; --rule: #d9dde2; --bar: #4670b8; --good: #17703a; --bad: #b3261e }
@media screen and (prefers-color-scheme: dark) { :root { --ink: #e6e8eb; --paper: #15181b; --faint: #9ba3ad; --rule: #343a41; --bar: #7ba3e8; --good: #62c886; --bad: #ff8a80 } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { margin: 0 } h2 { margin: 2rem 0 .5rem; break-after: avoid } h3 { font-size: 1rem; margin: .5rem 0 .25rem }
p { margin: .25rem 0 } .faint, th { color: var(--faint) }
.verdict { border-left: 4px solid var(--tone); padding: .25rem 1rem; margin: 1.5rem 0 } .verdict h2 { color: var(--tone); margin: 0 }
.good { --tone: var(--good) } .bad { --tone: var(--bad) }
.grid { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(19rem, 100%), 1fr)); gap: 1rem 2.5rem } .grid section, tr { break-inside: avoid }
table { border-collapse: collapse; width: 100% } th, td { text-align: left; vertical-align: baseline; padding: .2rem .75rem .2rem 0; border-bottom: 1px solid var(--rule) }
th, .tight, .number { white-space: nowrap } .number { text-align: right; font-variant-numeric: tabular-nums } code { font-size: .8em }
.share { width: 25%; padding-right: 0 } .share div { height: .6rem; min-width: 1px; background: var(--bar); print-color-adjust: exact }
@media print { body { margin: 0; font-size: 10pt } }
`;

const none = html`<p class="faint">None.</p>`;

const timeOf = (ms: number): string => new Date(ms).toISOString().slice(0, 19).replace("T", " ");

function counts(title: string, counted: Map<string, number>): Markup {
  const total = [...counted.values()].reduce((sum, count) => sum + count, 0);
  const rows = [...counted]
    .sort(([, one], [, other]) => other - one)
    .map(
      ([value, count]) =>
        html`<tr><td>${value}<td class="number">${numberOf(count)}<td class="share"><div style="width:${((100 * count) / total).toFixed(1)}%"></div>\n`,
    );
  return html`<section><h3>${title}</h3>${total > 0 ? html`<table>${rows}</table>` : none}</section>\n`;
}

function list(title: string, headings: string[], { count, entries }: Tally["lists"]["alarms"]): Markup {
  const rows = entries.map(
    ({ position, atMs, what, by, reference }) =>
      html`<tr><td class="tight">${timeOf(atMs)}<td class="tight">${position}<td>${what}<td>${by ?? "-"}<td><code>${reference}</code>\n`,
  );
  const cut =
    count > entries.length ? html`<p class="faint">The latest ${entries.length} of ${numberOf(count)}.</p>` : "";
  const head = ["Time (UTC)", "Leaf", ...headings].map((heading) => html`<th>${heading}`);
  return html`<h2>${title}</h2>${count > 0 ? html`${cut}<table><thead><tr>${head}<tbody>${rows}</table>` : none}\n`;
}

/** One page that needs no script and no other file. */
export function reportOf(finding: Finding, { fromMs, toMs, kind: outcome, ...names }: Filter, nowMs: number): string {
  const { verified, checkpoint, tally } = finding;
  const { by, lists } = tally;
  const title = `Audit report for ${checkpoint?.origin ?? "an unverified log"}`;
  const period = `From ${fromMs === undefined ? "the log's start" : `${timeOf(fromMs)} UTC`} until ${timeOf(Math.min(toMs ?? nowMs, nowMs))} UTC`;
  const only = Object.entries({ ...names, outcome }).flatMap(([name, value]) =>
    value === undefined ? [] : [`${name} ${value}`],
  );
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${style}</style>
<h1>${title}</h1>
<p class="faint">${period}. Turns: ${numberOf(tally.turns)}. Actions: ${numberOf(tally.actions)}.</p>
${only.length > 0 ? html`<p>Only ${only.join(", ")}. What does not match is left out below, policy changes and alarms too.</p>` : ""}
<div class="verdict ${verified ? "good" : "bad"}"><h2>${verified ? "Verified" : "Verification failed"}</h2>
${findingInWords(finding).map((sentence) => html`<p>${sentence}</p>\n`)}
${verified ? "" : html`<p><strong>Do not rely on the figures below.</strong></p>`}</div>
${list("Witness alarms", ["Event", "Key", "Digest"], lists.alarms)}
<h2>Turns</h2>
<div class="grid">${[
    counts("By outcome", by.outcome),
    counts("By label", by.label),
    counts("By route", by.route),
    counts("By the model's region", by.modelRegion),
    counts("By the cell's region", by.region),
  ]}</div>
<h2>Refusals and tool calls</h2>
<div class="grid">${[counts("Refused turns, by notice", by.refusal), counts("Tool calls, by the gate's reason", by.gate)]}</div>
${list("Approvals", ["Tool", "Asker", "Decision"], lists.approvals)}
${list("Policy changes", ["Change", "Key", "Digest"], lists.policyChanges)}
<h2>Actions</h2>
<div class="grid">${counts("By name", by.action)}</div>
<p class="faint"><br>Made ${timeOf(nowMs)} UTC. This page is not signed: <code>cloister audit verify</code> repeats its check.</p>
</html>
`.markup;
}
