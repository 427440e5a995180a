// A vendor of OpenAI's chat API that costs as little as it can: every answer is written before it is asked for.
import { createServer, type ServerResponse } from "node:http";
import { announce } from "./announce.ts";
import { cuePrefix, type Pace, paces, tokensOf } from "./script.ts";

type Answer = { whole: Buffer; streamed: Buffer; pieces: Buffer[]; gapMs: number };

const reply = (object: string, more: object): string =>
  JSON.stringify({ id: "b", object, created: 1, model: "m", ...more });
const chunk = (more: object): string => `data: ${reply("chat.completion.chunk", more)}\n\n`;
const choice = (more: object, reason: string | null): object => ({
  choices: [{ index: 0, ...more, finish_reason: reason }],
});

function answerOf(message: object, deltas: object[], reason: string, gapMs = 0): Answer {
  const usage = { prompt_tokens: 500, completion_tokens: deltas.length, total_tokens: 500 + deltas.length };
  const opening = chunk(choice({ delta: { role: "assistant" } }, null));
  const ending = `${chunk(choice({ delta: {} }, reason))}${chunk({ choices: [], usage })}data: [DONE]\n\n`;
  const pieces = deltas.map((delta, at) =>
    Buffer.from(`${at === 0 ? opening : ""}${chunk(choice({ delta }, null))}${at === deltas.length - 1 ? ending : ""}`),
  );
  const whole = reply("chat.completion", { ...choice({ message: { role: "assistant", ...message } }, reason), usage });
  return { whole: Buffer.from(whole), streamed: Buffer.concat(pieces), pieces, gapMs };
}

function spoken(pace: Pace): Answer {
  const tokens = tokensOf(paces[pace].tokens);
  const deltas = tokens.map((content) => ({ content }));
  return answerOf({ content: tokens.join("") }, deltas, "stop", paces[pace].gapMs);
}

const instant = spoken("instant");
const call = {
  tool_calls: [{ index: 0, id: "c", type: "function", function: { name: "mail_search", arguments: "{}" } }],
};
const cued = new Map([
  ["brief", spoken("brief")],
  ["slow", spoken("slow")],
  ["tool", answerOf({ content: null, ...call }, [call], "tool_calls")],
]);

function after(body: Buffer, marker: string): string {
  const at = body.indexOf(marker);
  return at < 0 ? "" : body.toString("latin1", at + marker.length, at + marker.length + 8);
}

function drip(response: ServerResponse, answer: Answer, at = 0): void {
  if (response.destroyed) return;
  if (at === answer.pieces.length - 1) response.end(answer.pieces[at]);
  else {
    response.write(answer.pieces[at]);
    setTimeout(drip, answer.gapMs, response, answer, at + 1);
  }
}

function respond(body: Buffer, response: ServerResponse): void {
  const [cue = ""] = after(body, cuePrefix).split("]");
  const stream = after(body, '"stream":').includes("true");
  const answer = cue === "tool" && body.includes('"tool_call_id"') ? instant : (cued.get(cue) ?? instant);
  response.writeHead(cue === "fail" ? 500 : 200, { "content-type": stream ? "text/event-stream" : "application/json" });
  if (cue === "fail") response.end();
  else if (cue === "cut") response.write(Buffer.concat(answer.pieces.slice(0, 9)), () => response.destroy());
  else if (stream && answer.gapMs > 0) drip(response, answer);
  else response.end(stream ? answer.streamed : answer.whole);
}

announce(
  createServer((request, response) => {
    const chunks: Buffer[] = [];
    request.on("data", (data: Buffer) => chunks.push(data));
    request.on("end", () => {
      if (request.url?.endsWith("/chat/completions")) respond(Buffer.concat(chunks), response);
      else response.writeHead(404).end("The vendor serves only chat completions.");
    });
  }),
  Number(process.argv[2] ?? 0),
);
