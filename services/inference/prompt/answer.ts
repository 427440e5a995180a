import type { FinishReason, ModelEvent } from "../../../cells/turn/model.ts";
import type { Reader, Reading } from "../../../cells/turn/profiles/reader.ts";
import { Scanner } from "../../../cells/turn/profiles/scanner.ts";
import { StopSequences } from "../../../cells/turn/profiles/stop-sequences.ts";
import type { Segment, Step } from "./completion.ts";
import { literal, oneOfTexts } from "./grammar/rules.ts";
import type { SchemaGrammar } from "./grammar/schema-grammar.ts";
import type { Callable, CallReader } from "./tools/call-reader.ts";

/** Where an answer can go. `lead` is written for the model on the way there. */
export type Destination =
  | { to: "thinking" }
  | { to: "content"; lead: string }
  | { to: "call"; written: string }
  | { to: "tool"; tool: Callable; lead: string };

/**
 * The choice that a model is held to before its answer: after `lead`, it writes one route's `text`. A route whose text
 * is empty is taken by writing JSON, or at once if it is the only one.
 */
export type Fork = { lead: Segment[]; routes: (Destination & { text: string })[] };

export type Plan = {
  reader: Reader;
  /** `opener` is set if the model may think before the fork. `after` leads from its thinking to the fork. */
  thinking: { opener: string | undefined; forced: boolean; after: string };
  fork: Fork | undefined;
  json: SchemaGrammar | undefined;
  /** The grammar of content after a fork, where it is not JSON. */
  words: string | null;
  /** `trigger` is what starts a call in free text; `afterRepeat` leads to content when a call is only a repeat. */
  calls: { reader: CallReader; trigger: string; inHeader: boolean; afterRepeat: string } | undefined;
  stop: string[] | undefined;
};

/** Takes any text but no end of the answer, so that a model cannot stop before the part that it owes. */
const unending = "root ::= . root\n";

type Phase = { at: "thinking" | "words" | "json" | "calls" } | { at: "fork"; seen: string; routes: Fork["routes"] };

/** Follows one answer through thinking, a fork, and words, JSON or tool calls, and steers the model between them. */
export class Answer {
  readonly #plan: Plan;
  readonly #stops: StopSequences;
  readonly #trigger = new Scanner();
  #phase: Phase = { at: "words" };
  #atPadding = false;
  #repeated = false;

  constructor(plan: Plan) {
    this.#plan = plan;
    this.#stops = new StopSequences(plan.stop);
  }

  /** What to add to the prompt, and the first grammar. */
  start(): Step {
    const { fork, reader, thinking } = this.#plan;
    if (!fork) return { events: [] };
    if (reader.place === "thinking") return this.#go({ to: "thinking" });
    const text = thinking.opener;
    if (text === undefined) return this.#fork(fork);
    if (!thinking.forced) return this.#fork({ ...fork, routes: [{ to: "thinking", text }, ...fork.routes] });
    reader.read(text);
    return { ...this.#go({ to: "thinking" }), inject: [{ text, trusted: true }] };
  }

  read(text: string): Step {
    const step = this.#read(text);
    return this.#stops.matched === undefined ? step : { events: step.events, done: true };
  }

  end(cause: "stop" | "length"): ModelEvent[] {
    const { reader, calls } = this.#plan;
    const { at } = this.#phase;
    const events = at === "words" || at === "thinking" ? this.#words(reader.end()).events : [];
    if (at === "words" && !calls?.inHeader) events.push(...this.#text(this.#trigger.drain()));
    events.push(...textEvents(this.#stops.end()));
    const stopSequence = this.#stops.matched;
    if (stopSequence !== undefined) return [...events, { type: "finish", reason: "stop", stopSequence }];
    const called = at === "calls" && cause === "stop" && calls?.reader.count && calls.reader.complete;
    const reason: FinishReason = called ? "tool_calls" : at === "words" || at === "json" ? cause : "length";
    return [...events, { type: "finish", reason }];
  }

  #read(text: string): Step {
    const { reader, fork, calls, thinking } = this.#plan;
    const phase = this.#phase;
    if (phase.at === "json") return { events: this.#text(text) };
    if (phase.at === "fork") return this.#readFork(phase, text);
    if (phase.at === "calls" && calls) {
      const step = calls.reader.read(text);
      if (!step.done || calls.reader.count > 0) return step;
      const done = this.#repeated;
      this.#repeated = true;
      return { ...this.#go({ to: "content", lead: calls.afterRepeat }), done };
    }
    const readings = reader.read(text);
    if (phase.at === "thinking" && fork) {
      const { events } = this.#words(readings.filter((reading) => reading.type === "thinking"));
      if (reader.place === "thinking") return { events };
      reader.read(thinking.after);
      return { ...this.#fork({ ...fork, lead: [{ text: thinking.after, trusted: true }, ...fork.lead] }), events };
    }
    const step = this.#words(readings);
    if (!calls?.inHeader) return step;
    this.#trigger.add(text);
    const triggered = this.#trigger.next([calls.trigger]).marker && reader.place === "header";
    return triggered ? this.#triggered(calls.trigger, step.events) : step;
  }

  #fork({ lead, routes }: Fork): Step {
    const [only] = routes;
    if (only && routes.length === 1) {
      const step = this.#go(only);
      return { ...step, inject: [...lead, { text: only.text, trusted: only.to !== "tool" }, ...(step.inject ?? [])] };
    }
    this.#phase = { at: "fork", seen: "", routes };
    const texts = routes.map((route) => route.text);
    const withJson = (value: string): string => texts.map((text) => (text ? literal(text) : `ws ${value}`)).join(" | ");
    const grammar = (texts.includes("") && this.#plan.json?.print(withJson)) || oneOfTexts(texts);
    return { events: [], inject: lead, grammar };
  }

  #readFork(phase: Extract<Phase, { at: "fork" }>, text: string): Step {
    phase.seen += text;
    const open = phase.routes.filter((route) => route.text.startsWith(phase.seen));
    const taken = open.find((route) => route.text === phase.seen);
    if (taken?.to === "thinking") this.#plan.reader.read(taken.text);
    if (taken) return this.#go(taken);
    if (open.length > 0) return { events: [] };
    [this.#phase, this.#atPadding] = [{ at: "json" }, true];
    return { events: this.#text(phase.seen) };
  }

  #go(destination: Destination): Step {
    const { json, words, calls } = this.#plan;
    if (destination.to === "thinking") {
      this.#phase = { at: "thinking" };
      return { events: [], grammar: unending };
    }
    if (destination.to === "content") {
      [this.#phase, this.#atPadding] = [{ at: json ? "json" : "words" }, true];
      const inject = [{ text: destination.lead, trusted: false }];
      return { events: [], inject, grammar: json?.print((value) => `ws ${value}`) ?? words };
    }
    if (!calls) throw new Error("A plan routes to a call and has no tools.");
    this.#phase = { at: "calls" };
    if (destination.to === "tool") return calls.reader.openFor(destination.tool, destination.lead);
    return calls.reader.open(destination.written);
  }

  #words(readings: Reading[]): Step {
    const { calls } = this.#plan;
    const events: ModelEvent[] = [];
    for (const reading of readings) {
      if (reading.type === "tool_call") continue;
      // Arguments get here only for a recipient that is none of the caller's tools, such as gpt-oss's own browser.
      if (reading.type !== "text") events.push({ type: "thinking", text: reading.text });
      else if (!calls || calls.inHeader) events.push(...this.#text(reading.text));
      else {
        this.#trigger.add(reading.text);
        const { text, marker } = this.#trigger.next([calls.trigger]);
        events.push(...this.#text(text));
        if (marker) return this.#triggered(marker, events);
      }
    }
    return { events };
  }

  #triggered(trigger: string, events: ModelEvent[]): Step {
    const step = this.#go({ to: "call", written: trigger + this.#trigger.drain() });
    return { ...step, events: [...events, ...textEvents(this.#stops.end())] };
  }

  #text(raw: string): ModelEvent[] {
    const text = this.#atPadding ? raw.trimStart() : raw;
    this.#atPadding &&= text === "";
    return textEvents(this.#stops.read(text));
  }
}

function textEvents(text: string): ModelEvent[] {
  return text === "" ? [] : [{ type: "text", text }];
}
