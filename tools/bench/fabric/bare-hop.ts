// The least that a hop can cost: the body goes through NATS to another process and back, unread and unsealed.
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { connect } from "@nats-io/transport-node";
import { announce } from "../relay/announce.ts";

const [servers = "", role] = process.argv.slice(2);
const connection = await connect({ servers });
const answer = Buffer.alloc(1000, "a");

if (role === "back") connection.subscribe("bare", { callback: (_, message): void => void message.respond(answer) });
await connection.flush();
announce(
  createServer(async (request, response) => {
    const body = await buffer(request);
    response.end(role === "back" ? answer : (await connection.request("bare", body)).data);
  }),
);
