// The yardstick: a Node.js proxy that parses and prints all that passes, and governs nothing.
import { Agent, createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import { announce } from "./announce.ts";

const { hostname, port } = new URL(process.argv[2] as string);
const agent = new Agent({ keepAlive: true });
const upstream = {
  hostname,
  port,
  agent,
  method: "POST",
  path: "/v1/chat/completions",
  headers: { "content-type": "application/json" },
};

function withJson(message: IncomingMessage, use: (value: { stream?: boolean }) => void): void {
  const pieces: string[] = [];
  message.setEncoding("utf8");
  message.on("data", (piece: string) => pieces.push(piece));
  message.on("end", () => use(JSON.parse(pieces.join(""))));
}

function passEvents(from: IncomingMessage, to: ServerResponse): void {
  let unread = "";
  to.writeHead(200, { "content-type": "text/event-stream" });
  from.setEncoding("utf8");
  from.on("end", () => to.end());
  from.on("data", (piece: string) => {
    unread += piece;
    let printed = "";
    let at = 0;
    for (let end = unread.indexOf("\n\n"); end >= 0; at = end + 2, end = unread.indexOf("\n\n", at)) {
      const data = unread.slice(at + "data: ".length, end);
      printed += `data: ${data === "[DONE]" ? data : JSON.stringify(JSON.parse(data))}\n\n`;
    }
    unread = unread.slice(at);
    to.write(printed);
  });
}

announce(
  createServer((asked, response) =>
    withJson(asked, (body) => {
      const answered = (answer: IncomingMessage): void =>
        body.stream
          ? passEvents(answer, response)
          : withJson(answer, (value) =>
              response.setHeader("content-type", "application/json").end(JSON.stringify(value)),
            );
      request(upstream, answered).end(JSON.stringify(body));
    }),
  ),
);
