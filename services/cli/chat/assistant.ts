import { type ShownMessage, textOf } from "../../../cells/session/parts.ts";
import type { Reply, ShownDecision } from "../../../cells/tools/decision.ts";
import { UsageError } from "../../config/usage-error.ts";
import { askPerson, canAsk, wordsOf } from "../asking.ts";
import type { Own, Target } from "../connect.ts";
import { printJson } from "../output.ts";
import { callJson, withCaller } from "../reach.ts";
import { auditing } from "./auditing.ts";
import { Conversation, type Sending, type Watcher } from "./conversation.ts";
import { Formatter } from "./formatter.ts";
import { fabricCaller, relay, relayReply } from "./relay.ts";

export type AssistantOptions = Target & { relay?: true; audit?: true; hitl?: true; json?: true };

/** Where an answer came from. `unrelayed` is why it stayed on the device, though a relay was asked for. */
type Answered = { message: ShownMessage; from: Conversation; unrelayed?: string | undefined };

export function withAssistant(options: AssistantOptions, use: (assistant: Assistant) => Promise<void>): Promise<void> {
  if (options.url !== undefined && (options.audit || options.relay))
    throw new UsageError("--audit and --relay act on a device of your own, and not with --url.");
  return withCaller(options, (call, embedded, own) =>
    use(new Assistant(options, new Conversation(call), embedded, own)),
  );
}

/** Takes a person's turns on their own cell, or with `--relay` on a device's fabric, and shows them. */
export class Assistant {
  readonly formatter: Formatter;
  readonly local: Conversation;
  #remote: Conversation | undefined;
  readonly #options: AssistantOptions;
  readonly #embedded: boolean;
  readonly #own: Own | undefined;

  constructor(options: AssistantOptions, local: Conversation, embedded: boolean, own: Own | undefined) {
    [this.#options, this.local, this.#embedded, this.#own] = [options, local, embedded, own];
    this.formatter = new Formatter(options.json ? { write(): void {} } : process.stdout, process.stderr);
    this.#remote = options.relay && own?.parts.config.device ? new Conversation(fabricCaller(own)) : undefined;
    if (options.relay && !this.#remote)
      this.formatter.remark("This cell is no device, so --relay changes nothing: its policy routes the turn.");
  }

  /** Where its sessions and decisions are looked for. */
  get home(): Conversation {
    return this.#remote ?? this.local;
  }

  /** The latest session without an id. It is looked for on the device where the fabric cannot show it. */
  async reopen(id: string | undefined): Promise<ShownMessage[]> {
    try {
      const found = id ?? (await this.home.list())[0]?.id;
      if (!found) throw new UsageError("There is no session to resume.");
      return await this.home.open(found);
    } catch (error) {
      if (!this.#remote) throw error;
      this.formatter.remark(`Degraded to local. ${(error as Error).message}`, "yellow");
      this.#remote = undefined;
      return this.reopen(id);
    }
  }

  async reply(from: Conversation, id: string, reply: Partial<Reply>, stop: AbortSignal): Promise<void> {
    const send = (): Promise<unknown> => callJson(from.call, "POST", `/decisions/${encodeURIComponent(id)}`, reply);
    await (this.#own && from !== this.local ? relayReply(this.#own, reply.answer ?? "", stop, send) : send());
  }

  async start(): Promise<void> {
    for (const each of [this.local, this.#remote]) await each?.open(undefined);
  }

  async forget(): Promise<void> {
    for (const each of [this.local, this.#remote]) await each?.forget();
  }

  /** Lets a run that this process has taken up for someone else come to its next stop. */
  async settle(): Promise<void> {
    if (this.#embedded) await (await this.#own?.parts.get("running"))?.drain();
  }

  async say(given: Sending, stop: AbortSignal): Promise<ShownMessage> {
    const sending = { ...given, hitl: this.#options.hitl, audit: this.#options.audit };
    const answered = await this.#route(sending, stop).finally(() => this.formatter.close());
    return this.#conclude(answered, sending.text ?? "", stop);
  }

  /** Goes on with the last message of the open session, showing it from the part `from`. */
  async resume(messages: ShownMessage[], from: number, stop: AbortSignal): Promise<ShownMessage> {
    const [question, answer] = [textOf(messages.at(-2) ?? { parts: [] }), messages.at(-1)];
    const message = await this.home.follow(from, this.#watcher(this.home, question, answer?.audited), stop);
    return this.#conclude({ message, from: this.home }, question, stop);
  }

  async #route(sending: Sending, stop: AbortSignal): Promise<Answered> {
    const [{ local, formatter }, remote, own, question] = [this, this.#remote, this.#own, sending.text ?? ""];
    const locally = async (shown = true): Promise<Answered> => ({
      message: await local.send(sending, this.#watcher(local, question, false, shown), stop),
      from: local,
    });
    if (!remote || !own) return locally();
    // With a cascade the device answers first. A failure there is thrown, and so never relays.
    const first =
      own.parts.config.cascade.length > 0 && (sending.mode ?? "ask") === "ask" ? await locally(false) : undefined;
    let [unrelayed, begun] = [undefined as string | undefined, false];
    if (!first || (first.message.partial && first.message.status === "completed")) {
      const partial = first && { partial: textOf(first.message), label: first.message.label };
      const watch = this.#watcher(remote, question);
      const noting: Watcher = (event) => {
        begun = true;
        return watch(event);
      };
      try {
        return { message: await relay(own, remote, { ...sending, ...partial }, noting, stop), from: remote };
      } catch (error) {
        // Two answers are never spliced.
        if (begun || stop.aborted) throw error;
        unrelayed = (error as Error).message;
        if (sending.mode === "agent" && remote.unconfirmed)
          throw new Error(
            `The fabric may be running this mission, so the device does not. ${unrelayed}\nFollow it with: cloister do --relay --session ${remote.id}`,
          );
        formatter.remark(`Degraded to local. ${unrelayed}`, "yellow");
      }
    }
    if (first) formatter.showWhole(first.message);
    return { ...(first ?? (await locally())), unrelayed };
  }

  #watcher(from: Conversation, question: string, audited = false, shown = true): Watcher {
    const audit =
      this.#own && (audited || this.#options.audit)
        ? auditing(this.#own, from, question, from !== this.local)
        : undefined;
    return (event): ReturnType<Watcher> => {
      if (shown) this.formatter.show(event);
      return audit?.(event);
    };
  }

  /** Asks the person at the terminal whatever the turn waits for, and then says who answered and where. */
  async #conclude(
    { message: first, from, unrelayed }: Answered,
    question: string,
    stop: AbortSignal,
  ): Promise<ShownMessage> {
    let [message, waiting] = [first, undefined as ShownDecision | undefined];
    while (message.status === "waiting") {
      const asked = message.parts.at(-1);
      if (asked?.type !== "approval") break;
      const path = `/decisions/${encodeURIComponent(asked.decision)}`;
      waiting = await callJson<ShownDecision>(from.call, "GET", path);
      this.formatter.remark(wordsOf(waiting), "yellow");
      const reply = !this.#options.hitl && canAsk(waiting) ? await askPerson(waiting, stop) : "left";
      if (typeof reply === "string") break;
      await this.reply(from, asked.decision, reply, stop);
      [message, waiting] = [
        await from.follow(message.parts.length, this.#watcher(from, question, message.audited), stop),
        undefined,
      ];
    }
    const relayed = from !== this.local;
    if (this.#options.json) printJson(summaryOf(message, from, relayed, unrelayed, waiting));
    else this.formatter.remark(statusOf(message, from.cell, relayed, unrelayed));
    if (message.status === "waiting") {
      const [who, flag] = [waiting?.approvers?.join(" or "), relayed ? " --relay" : ""];
      this.formatter.remark(
        waiting
          ? `Queued${who ? ` for ${who}` : ""}. Decide with: cloister hitl approve|deny ${waiting.id}${flag}`
          : `The model is unavailable. Go on with: cloister do --resume${flag}`,
        "yellow",
      );
    }
    return message;
  }
}

function statusOf(
  { model, route, degraded, partial, conducted, status, label, receipt }: ShownMessage,
  cell: string,
  relayed: boolean,
  unrelayed: string | undefined,
): string {
  const where = `${model ?? "no model"} on ${cell}`;
  const notes = [
    where,
    relayed && "relayed to the fabric",
    route === "relay" ? "by a vendor" : !relayed && route,
    (degraded || unrelayed) && "degraded",
    partial && "partial: not confident",
    conducted && `partial ${conducted}`,
    status !== "completed" && status,
    label,
  ];
  return `[${notes.filter(Boolean).join(", ")}; receipt ${receipt}]`;
}

function summaryOf(
  message: ShownMessage,
  { id: session, cell }: Conversation,
  relayed: boolean,
  unrelayed: string | undefined,
  decision: ShownDecision | undefined,
): object {
  return {
    ...message,
    text: textOf(message),
    degraded: message.degraded || unrelayed !== undefined,
    session,
    cell,
    relayed,
    unrelayed,
    decision,
  };
}
