import { Person } from "../../../test/support/assistant.ts";
import type { TestCell } from "../../../test/support/cell.ts";
import { Random } from "../../train/random.ts";
import { ask, bodyOf, freshMessages, paced, send, type Target, type Turn } from "../relay/client.ts";
import { type Dialect, dialectNames } from "../relay/dialects.ts";
import { targetOf } from "../relay/governed.ts";
import { cue, lastWord } from "../relay/script.ts";
import type { Texts } from "../text.ts";
import { timedTurn } from "../workspace/sessions.ts";

/** Throws unless the cell did as it should. A plain relayed turn returns its milliseconds, the soak's latency. */
export type Action = { name: string; run(): Promise<unknown> };

/** Uploads replace each other, so that search has the same work at the end as at the start. */
const documentNames = 20;

function expect(right: unknown, what: string): void {
  if (!right) throw new Error(what);
}

/** A deck of 100 actions, to be played round and round. */
export function deckOf(cell: TestCell, texts: Texts): Action[] {
  // A failing vendor would otherwise hand its turns to the local model, which would then be most of the load.
  const target = targetOf(cell, { headers: { "x-cloister-degrade": "never" } });
  const anna = new Person(cell, cell.key);
  const random = new Random(1);
  const seed = (): number => Math.floor(random.next() * 2 ** 31);
  const turnOf = (more = "", stream = false, dialect: Dialect = "chat"): Turn => ({
    dialect,
    stream,
    messages: freshMessages(texts, random.chance(0.1) ? 20_000 : 2000, more),
  });
  const answers = async (status: number, words: string, body: string, more: Partial<Target> = {}): Promise<void> => {
    const response = await send({ ...target, ...more }, "chat", body);
    const text = await response.body.text();
    expect(response.statusCode === status && text.includes(words), `${response.statusCode} ${text.slice(0, 200)}`);
  };

  const hangUp = async (): Promise<void> => {
    const { statusCode, body } = await send(target, "chat", bodyOf(target, paced(texts, "slow").turn));
    for await (const _ of body) break;
    expect(statusCode === 200, String(statusCode));
  };
  const receipt = async (): Promise<void> => {
    const { headers, body } = await send(target, "chat", bodyOf(target, turnOf()));
    await body.dump();
    const { code } = await anna.call("GET", `/v1/receipts/${headers["x-cloister-receipt"]}`);
    expect(!code, code);
  };
  const session = async (withTool: boolean): Promise<void> => {
    const chat = await anna.session("ask", { model: target.model });
    await timedTurn(chat, texts);
    if (withTool) {
      const said = JSON.stringify((await chat.say(`Look in my mail. ${cue("tool")}`)).parts);
      expect(said.includes("NET_POSITIVE") && said.includes(lastWord), said.slice(0, 300));
    } else await timedTurn(chat, texts);
    const { code } = await anna.call("DELETE", chat.path);
    expect(!code, code);
  };
  let uploads = 0;
  const upload = (): Promise<void> => anna.upload(`d${uploads++ % documentNames}.txt`, texts(8000, seed()));
  const search = async (): Promise<void> => {
    const { results, code } = await anna.call("GET", `/v1/search?q=${encodeURIComponent(texts(60, seed()))}`);
    expect(results, code);
  };
  const tools = [{ type: "function", function: { name: "mail_search", parameters: { type: "object" } } }];
  const secret = { headers: { ...target.headers, "x-cloister-label": "secret" } };

  const times = (count: number, name: string, run: Action["run"]): Action[] => Array(count).fill({ name, run });
  const relayed = (dialect: Dialect, stream: boolean): Action[] =>
    times(12, dialect, async () => (await ask(target, { turn: turnOf("", stream, dialect) })).wholeMs);
  return random.shuffled([
    ...dialectNames.flatMap((dialect) => [...relayed(dialect, false), ...relayed(dialect, true)]),
    ...times(4, "paced stream", () => ask(target, paced(texts, "brief"))),
    ...times(4, "hang-up", hangUp),
    ...times(1, "vendor's error", () => answers(503, "model_unavailable", bodyOf(target, turnOf(cue("fail"))))),
    ...times(1, "broken stream", () => answers(200, "model_unavailable", bodyOf(target, turnOf(cue("cut"), true)))),
    ...times(1, "secret prompt", () => answers(403, "classification_refused", bodyOf(target, turnOf()), secret)),
    ...times(1, "unknown key", () => answers(401, "unauthenticated", bodyOf(target, turnOf()), { keys: ["unknown"] })),
    ...times(1, "bad request", () => answers(400, "invalid_request", "{")),
    ...times(3, "caller's tool", () => answers(200, "mail_search", bodyOf(target, turnOf(cue("tool")), { tools }))),
    ...times(2, "session", () => session(false)),
    ...times(1, "session with a tool", () => session(true)),
    ...times(1, "upload", upload),
    ...times(4, "search", search),
    ...times(4, "receipt", receipt),
  ]);
}

export function localTurn(cell: TestCell, texts: Texts): Action {
  const target = targetOf(cell, { model: "tiny" });
  const run = async (): Promise<void> => {
    const turn: Turn = { dialect: "chat", stream: false, messages: freshMessages(texts, 200) };
    const { statusCode, body } = await send(target, "chat", bodyOf(target, turn, { max_tokens: 16 }));
    const text = await body.text();
    expect(statusCode === 200, text);
  };
  return { name: "local model", run };
}
