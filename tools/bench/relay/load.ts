import { execFile } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";

export type Load = { name: string; bytes: number; stream: boolean };

const given = "Anna Piotr Claire Mateo Ingrid Samuel Leila Tobias Grace Henrik Yusuf Marta".split(" ");
const family = "Weber Kowalski Moreau Ortega Lindqvist Okafor Haddad Brandt Whitfield Jansen Rossi".split(" ");
const subjects = [
  "The committee",
  "Our Rotterdam office",
  "The second supplier",
  "Northern Freight",
  "The auditor",
  "Nobody in Finance",
];
const deeds = [
  "has reviewed",
  "will renegotiate",
  "objected to",
  "asked for a summary of",
  "postponed",
  "could not locate",
];
const objects = [
  "the framework agreement",
  "three overdue invoices",
  "the 2024 maintenance schedule",
  "clause 14 of the lease",
  "a shipment of 1,200 valves",
];
const reasons = [
  "because the figures changed in March",
  "although the board met twice",
  "after a long discussion about costs",
  "before the quarter closed",
];

/** Business prose in which one sentence of five names a person. */
export function prose(bytes: number, seed: number): string {
  let state = seed * 7919 + 1;
  const pick = <Item>(items: Item[]): Item => {
    state = (state * 48_271) % 2_147_483_647;
    return items[state % items.length] as Item;
  };
  let text = "";
  while (text.length < bytes) {
    const who = pick([0, 1, 2, 3, 4]) === 0 ? `${pick(given)} ${pick(family)}` : pick(subjects);
    text += `${who} ${pick(deeds)} ${pick(objects)} ${pick(reasons)}. `;
  }
  return text.slice(0, bytes);
}

/** Each request has a number of its own, so that nothing remembered from one speeds up another. */
function script({ bytes, stream }: Load, key: string): string {
  const texts = Array.from({ length: 200 }, (_, seed) => `"${prose(bytes - 100, seed)}"`);
  const content = "Item %d. %s Reply to clerk%d@example.org and pay NL91 ABNA 0417 1643 00.";
  return `local texts = {${texts.join(",")}}
local body = '${JSON.stringify({ model: "frontier", stream, messages: [{ role: "user", content }] })}'
local sent = ${Date.now() % 1e9}
wrk.method = "POST"
wrk.headers["content-type"] = "application/json"
wrk.headers["authorization"] = "Bearer ${key}"
function request()
  sent = sent + 1
  return wrk.format(nil, nil, nil, body:format(sent, texts[sent % #texts + 1], sent))
end
function done(summary)
  local errors = summary.errors
  print("RESULT", summary.requests, summary.duration, errors.status + errors.connect + errors.read + errors.write + errors.timeout)
end`;
}

export type Driven = { turns: number; perSecond: number };

/** Runs wrk on the second core, with 32 connections. Any failed request fails the benchmark. */
export async function drive(url: string, key: string, load: Load, seconds: number, folder: string): Promise<Driven> {
  const file = join(folder, "load.lua");
  await writeFile(file, script(load, key));
  const args = [
    "-c",
    "1",
    "wrk",
    "-t1",
    "-c32",
    `-d${seconds}s`,
    "--timeout",
    "10s",
    "-s",
    file,
    `${url}/v1/chat/completions`,
  ];
  const { stdout } = await promisify(execFile)("taskset", args);
  const [turns = 0, micros = 1, failed = 1] = (/RESULT\s+(\d+)\s+(\d+)\s+(\d+)/.exec(stdout) ?? [])
    .slice(1)
    .map(Number);
  if (failed > 0) throw new Error(`Requests to ${url} failed:\n${stdout}`);
  return { turns, perSecond: turns / (micros / 1e6) };
}
