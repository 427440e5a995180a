// A vendor that costs as little as it can: every request gets the same 100 tokens, with an alias to restore.
import { createServer } from "node:http";
import { announce } from "./announce.ts";

const sentence = "We have checked the order and will send the revised terms to <EMAIL_1> before the end of next week.";
const words = sentence.split(" ");
const tokens = Array.from({ length: 100 }, (_, at) => `${words[at % words.length]} `);
const usage = { prompt_tokens: 500, completion_tokens: tokens.length, total_tokens: 600 };

const reply = (object: string, more: object): string =>
  JSON.stringify({ id: "b", object, created: 1, model: "m", ...more });
const chunk = (more: object): string => `data: ${reply("chat.completion.chunk", more)}\n\n`;
const choice = (more: object, reason: string | null): object => ({
  choices: [{ index: 0, ...more, finish_reason: reason }],
});

const whole = Buffer.from(
  reply("chat.completion", { ...choice({ message: { role: "assistant", content: tokens.join("") } }, "stop"), usage }),
);
const deltas = [{ role: "assistant" }, ...tokens.map((content) => ({ content }))].map((delta) =>
  chunk(choice({ delta }, null)),
);
const streamed = Buffer.from(
  [...deltas, chunk(choice({ delta: {} }, "stop")), chunk({ choices: [], usage }), "data: [DONE]\n\n"].join(""),
);

announce(
  createServer((request, response) => {
    const chunks: Buffer[] = [];
    request.on("data", (data: Buffer) => chunks.push(data));
    request.on("end", () => {
      const stream = Buffer.concat(chunks).includes('"stream":true');
      response
        .writeHead(200, { "content-type": stream ? "text/event-stream" : "application/json" })
        .end(stream ? streamed : whole);
    });
  }),
);
