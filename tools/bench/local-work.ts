import { chance, errand, objectOf, passage, pick, tools } from "./local-texts.ts";

/** What the clients of the `local` benchmark ask. A `turn` number gives the same request to every server. */
export type Work = {
  name: string;
  clients: number;
  turnsEach: number;
  /** Each client waits a random time before each turn, this long on average. */
  pauseMs: number;
  request(turn: number): object;
  /** Stands in for `request` with peers. The servers then write different tokens, so their times are compared. */
  peerRequest?(turn: number): object;
};

/** Stated in full, since the servers' defaults differ. */
const sampling = { temperature: 0.8, top_k: 40, top_p: 0.95, min_p: 0.05 };

const user = (content: string): object => ({ role: "user", content });
const greedy = (...messages: object[]): object => ({ temperature: 0, messages, max_tokens: 128 });
const format = (schema: object): object => ({
  type: "json_schema",
  json_schema: { name: "answer", schema, strict: true },
});

function freeText(turn: number): object {
  const content = `Write ${pick("form", turn)} ${pick("subject", turn)}, for ${pick("reader", turn)}.`;
  return { ...sampling, messages: [user(content)], max_tokens: 48 + Math.floor(chance(turn, "length") * 48) };
}

function copying(turn: number): object {
  return greedy(user(`${passage(turn).text}\n\nRepeat the passage above word for word.`));
}

function answering(turn: number): object {
  const { text, question } = passage(turn);
  return greedy(user(`${text}\n\nAnswer from the passage above. ${question}`));
}

function extraction(turn: number): object {
  const { text, schema } = passage(turn);
  return { ...greedy(user(`${text}\n\nGive its facts as JSON.`)), response_format: format(schema) };
}

function toolCall(turn: number): object {
  const offered = tools.map((tool) => ({ type: "function", function: tool }));
  return { ...greedy(user(errand(turn))), tools: offered, tool_choice: "required", parallel_tool_calls: false };
}

/** The model's template knows no tools, so a peer is told of them in words, and held to a call by a schema. */
function toolCallAsJson(turn: number): object {
  const content = `Answer with a call to one of these tools, as JSON:\n${tools.map((tool) => JSON.stringify(tool)).join("\n")}`;
  const anyOf = tools.map(({ name, parameters }) => objectOf({ name: { const: name }, arguments: parameters }));
  return { ...greedy({ role: "system", content }, user(errand(turn))), response_format: format({ anyOf }) };
}

const alone = { clients: 1, turnsEach: 3, pauseMs: 0 };

export const works: Work[] = [
  { name: "1 client", ...alone, request: freeText },
  { name: "4 clients", clients: 4, turnsEach: 2, pauseMs: 200, request: freeText },
  { name: "8 clients", clients: 8, turnsEach: 2, pauseMs: 200, request: freeText },
  { name: "copying a passage", ...alone, request: copying },
  { name: "answering from a passage", ...alone, request: answering },
  { name: "JSON to a schema", ...alone, request: extraction },
  { name: "a tool call", ...alone, request: toolCall, peerRequest: toolCallAsJson },
];

export const warmUp: Work = {
  name: "warm-up",
  clients: 8,
  turnsEach: 1,
  pauseMs: 0,
  request: (turn): object => ({ ...freeText(turn), max_tokens: 8 }),
};

/** About 2,000 tokens, which share no beginning with another's. */
export function dossier(turn: number): string {
  const passages = Array.from({ length: 21 }, (_, place) => passage(turn * 100 + place).text);
  return `File ${turn}.\n\n${passages.join("\n\n")}\n\nWhat is this file about?`;
}

export function followUp(turn: number): string {
  return `What does it say about ${pick("person", turn)}?`;
}
