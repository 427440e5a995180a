import { randomBytes } from "node:crypto";
import type { ModelEvent } from "../../../../cells/turn/model.ts";
import type { Step } from "../completion.ts";
import { literal, oneOfTexts } from "../grammar/rules.ts";
import type { SchemaGrammar } from "../grammar/schema-grammar.ts";
import type { Dialect } from "./dialect.ts";
import { JsonEnd } from "./json-end.ts";

export type Callable = { name: string; grammar: SchemaGrammar };

export type Call = { name: string; arguments: string };

export type CallOptions = {
  dialect: Dialect;
  tools: Callable[];
  parallel: boolean;
  /** Calls that the model has no reason to make again. */
  answered: Call[];
};

const maxCalls = 32;

type Phase =
  | { at: "name"; seen: string }
  | { at: "arguments"; tool: Callable; text: string; sent: number | undefined; end: JsonEnd }
  | { at: "tail"; seen: string };

/** Steers a model through its tool calls, one small grammar at a time, and reports them as events. */
export class CallReader {
  /** How many calls have been announced. */
  count = 0;
  readonly #options: CallOptions;
  readonly #made: Call[];
  #phase: Phase = { at: "name", seen: "" };

  constructor(options: CallOptions) {
    this.#options = options;
    this.#made = [...options.answered];
  }

  /** Whether every announced call is whole. */
  get complete(): boolean {
    return this.#phase.at !== "arguments" || this.#phase.sent === undefined;
  }

  /** `written` is what the context holds of the call so far. */
  open(written: string): Step {
    const { dialect, tools } = this.#options;
    const texts = tools.map((tool) => dialect.opening + this.#spelling(tool));
    // The token that finished the trigger was sampled freely, and may have gone astray.
    const seen = texts.some((text) => text.length > written.length && text.startsWith(written))
      ? written
      : dialect.trigger;
    const left = texts.filter((text) => text.startsWith(seen)).map((text) => text.slice(seen.length));
    this.#phase = { at: "name", seen };
    return { events: [], grammar: oneOfTexts(left) };
  }

  /** Writes a call's beginning for the model. */
  openFor(tool: Callable, lead: string): Step {
    const { dialect } = this.#options;
    const step = this.#named(tool);
    const opening = [
      { text: lead + dialect.opening, trusted: true },
      { text: this.#spelling(tool), trusted: false },
    ];
    return { ...step, inject: [...opening, ...(step.inject ?? [])] };
  }

  read(text: string): Step {
    const { dialect, tools } = this.#options;
    const phase = this.#phase;
    if (phase.at === "arguments") return this.#readArguments(phase, text);
    phase.seen += text;
    if (phase.at === "name") {
      const tool = tools.find((each) => phase.seen === dialect.opening + this.#spelling(each));
      return tool ? this.#named(tool) : { events: [] };
    }
    const next = this.#next;
    if (phase.seen === next) return this.open(dialect.opening);
    return { events: [], done: next === undefined || !next.startsWith(phase.seen) };
  }

  get #next(): string | undefined {
    const { dialect, parallel } = this.#options;
    return parallel && this.count < maxCalls ? dialect.next : undefined;
  }

  #spelling(tool: Callable): string {
    return JSON.stringify(tool.name).slice(1, -1) + this.#options.dialect.afterName;
  }

  #named(tool: Callable): Step {
    const { close, next, beforeArguments } = this.#options.dialect;
    const tails = [close, next ?? close].map(literal).join(" | ");
    this.#phase = { at: "arguments", tool, text: "", sent: undefined, end: new JsonEnd() };
    return {
      events: [],
      inject: [{ text: beforeArguments, trusted: true }],
      grammar: tool.grammar.print((value) => `sp ${value} (${tails})`),
    };
  }

  /** Small models repeat calls without end, so a call is held while it could be a repeat, and a repeat ends the calls. */
  #readArguments(phase: Extract<Phase, { at: "arguments" }>, text: string): Step {
    const { name, grammar } = phase.tool;
    const end = phase.end.find(text);
    phase.text = (phase.text + text.slice(0, end)).trimStart();
    const events: ModelEvent[] = [];
    if (phase.sent === undefined) {
      const sofar = compact(phase.text);
      const repeats = this.#made.some((call) => call.name === name && compact(call.arguments).startsWith(sofar));
      if (repeats) return { events, done: end !== undefined };
      const id = `call_${randomBytes(12).toString("hex")}`;
      events.push({ type: "tool_call", index: this.count++, id, name });
    }
    const fresh = phase.text.slice(phase.sent ?? 0);
    if (fresh !== "") events.push({ type: "tool_arguments", index: this.count - 1, text: fresh });
    phase.sent = phase.text.length;
    if (end === undefined) return { events };
    grammar.check(phase.text);
    this.#made.push({ name, arguments: phase.text });
    this.#phase = { at: "tail", seen: "" };
    return { ...this.read(text.slice(end)), events };
  }
}

/** JSON text, whole or begun, without the whitespace between its tokens. */
function compact(json: string): string {
  return json.replace(/("(?:[^"\\]|\\.)*"?)|\s+/gs, "$1");
}
