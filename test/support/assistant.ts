import { randomUUID } from "node:crypto";
import { EventSourceParserStream } from "eventsource-parser/stream";
import type { ShownMessage } from "../../cells/session/parts.ts";
import { eventually, type TestCell } from "./cell.ts";
import { inside } from "./fabric.ts";
import type { FakeVendor, Json, Spoken, VendorRequest } from "./fake-vendor.ts";

/** cell.yaml's part for a model that the fake vendor plays, on a local route. */
export const playedBy = ({ url }: FakeVendor) => ({
  providers: [{ name: "own", kind: "openai", url, selfHosted: true, retries: 0, circuit: { failures: 100 } }],
  models: [{ name: "small", provider: "own" }],
});

export const calling = (name: string, given: object = {}): Spoken => ({
  toolCalls: [{ name, arguments: JSON.stringify(given) }],
});

/** The tool results since the last user message. */
export function resultsIn({ body: { messages } }: VendorRequest): string[] {
  const current = messages.slice(messages.findLastIndex(({ role }: Json) => role === "user"));
  return current.filter(({ role }: Json) => role === "tool").map(({ content }: Json) => content);
}

/** A model that takes these steps in order, by how many results it has seen, and then says "Done." */
export const stepping =
  (...steps: Spoken[]) =>
  (request: VendorRequest): Spoken =>
    steps[resultsIn(request).length] ?? { text: "Done." };

export const partsOf = (message: ShownMessage, type: string): Json[] =>
  message.parts.filter((part) => part.type === type);

export const rulingsOf = (message: ShownMessage) =>
  partsOf(message, "tool_result").map(({ verdict, reason }) => `${verdict} ${reason}`);

export async function* eventsOf(response: Response): AsyncGenerator<Json> {
  const stream = response.body!.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
  for await (const { id, data } of stream) yield { ...JSON.parse(data), eventId: id };
}

/** Makes all the keys in one go, each named USER@WORKSPACE. */
export function people<Name extends string>(cell: TestCell, ...names: Name[]): Promise<Record<Name, Person>> {
  return inside(cell, async ({ get }) => {
    const all = {} as Record<Name, Person>;
    for (const name of names) {
      const [user = "", workspace = "legal"] = name.split("@");
      all[name] = new Person(cell, await (await get("keys")).create({ user, workspace }));
    }
    return all;
  });
}

export class Person {
  cell: TestCell;
  readonly key: string;

  constructor(cell: TestCell, key: string) {
    this.cell = cell;
    this.key = key;
  }

  fetch(method: string, path: string, body?: unknown, headers: object = {}, signal: AbortSignal | null = null) {
    const raw = typeof body === "string" || body instanceof Uint8Array;
    return fetch(this.cell.url + path, {
      method,
      headers: { authorization: `Bearer ${this.key}`, ...headers },
      body: raw ? body : (JSON.stringify(body) ?? null),
      signal,
    });
  }

  /** The body, with the notice's code as `code` if it is one. */
  async call(method: string, path: string, body?: unknown, headers?: object): Promise<Json> {
    const answer: Json = await (await this.fetch(method, path, body, headers)).json();
    return answer.error ? { ...answer, code: answer.error.code } : answer;
  }

  async upload(name: string, content: string | Uint8Array, query = "label=internal") {
    const { code, error } = await this.call("PUT", `/v1/documents/${name}?${query}`, content);
    if (code) throw new Error(error.message);
  }

  async pending(): Promise<Json[]> {
    return (await this.call("GET", "/v1/decisions?status=pending")).decisions;
  }

  async session(mode = "ask", more: object = {}) {
    const { id, error } = await this.call("POST", "/v1/sessions", { mode, ...more });
    if (error) throw new Error(error.message);
    return new Chat(this, id);
  }
}

export class Chat {
  after: string | null = null;
  readonly person: Person;
  readonly id: string;
  readonly path: string;

  constructor(person: Person, id: string) {
    this.person = person;
    this.id = id;
    this.path = `/v1/sessions/${id}`;
  }

  async send(delta: object, headers?: object): Promise<Json> {
    const answer = await this.person.call(
      "POST",
      `${this.path}/turns`,
      { id: randomUUID(), after: this.after, ...delta },
      headers,
    );
    this.after = answer.message?.id ?? this.after;
    return answer;
  }

  async say(text: string, more: object = {}): Promise<ShownMessage> {
    const { message, error } = await this.send({ text, ...more });
    if (error) throw new Error(`${error.code}: ${error.message}`);
    return message;
  }

  stream(delta: object, signal?: AbortSignal) {
    return this.person.fetch(
      "POST",
      `${this.path}/turns`,
      { id: randomUUID(), after: this.after, ...delta },
      { accept: "text/event-stream" },
      signal,
    );
  }

  async messages(): Promise<ShownMessage[]> {
    return (await this.person.call("GET", this.path)).messages;
  }

  /** The last message, once nothing works on it. */
  async settled(): Promise<ShownMessage> {
    const message = await eventually(async () =>
      (await this.messages()).slice(-1).find(({ status }) => status !== "running"),
    );
    this.after = message.id;
    return message;
  }

  /** Replies to the decision that the last message waits for, and returns that message when it next stops. */
  async decide(reply: object, by = this.person): Promise<ShownMessage> {
    const { decision } = partsOf(await this.settled(), "approval").at(-1);
    const { error } = await by.call("POST", `/v1/decisions/${decision}`, reply);
    if (error) throw new Error(`${error.code}: ${error.message}`);
    return this.settled();
  }
}
