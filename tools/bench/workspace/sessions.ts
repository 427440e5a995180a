import { type Chat, Person } from "../../../test/support/assistant.ts";
import type { TestCell } from "../../../test/support/cell.ts";
import { type Defer, withCleanup } from "../cleanup.ts";
import { median, residentMb } from "../measures.ts";
import { frontier, providerAt, relaying, serveCell } from "../relay/governed.ts";
import { lastWord } from "../relay/script.ts";
import { startScript } from "../start-script.ts";
import { prose, type Texts } from "../text.ts";

const longTurns = 500;
const samples = 300;
const idleSessions = 10_000;

let sent = 0;

export async function timedTurn(chat: Chat, texts: Texts = prose): Promise<number> {
  const text = texts(200, ++sent);
  const startMs = performance.now();
  const { parts, status } = await chat.say(text);
  const tookMs = performance.now() - startMs;
  if (!JSON.stringify(parts).includes(lastWord))
    throw new Error(`A session's turn ended as ${status}, with no answer.`);
  return tookMs;
}

/** Its models `local` and `relay` answer 100 tokens at once, so that the time is the cell's own. */
export async function startSessionCell(
  defer: Defer,
  vendor: string,
  core?: number,
): Promise<{ cell: TestCell; anna: Person }> {
  const providers = [{ name: "own", kind: "openai", url: `${vendor}/v1`, selfHosted: true }, providerAt(vendor)];
  const models = [
    { ...frontier, name: "local", provider: "own" },
    { ...frontier, name: "relay" },
  ];
  const cell = await serveCell(defer, relaying(vendor, { cell: { logLevel: "warn", providers, models } }), core);
  return { cell, anna: new Person(cell, cell.key) };
}

export async function longSession(person: Person, model: string): Promise<Chat> {
  const long = await person.session("ask", { model });
  for (let count = 0; count < longTurns; count++) await timedTurn(long);
  return long;
}

export function measureSessions(): Promise<void> {
  return withCleanup(async (defer) => {
    const { cell, anna } = await startSessionCell(defer, (await startScript(defer, "relay/vendor.ts")).url);
    console.log(`Milliseconds for a whole turn, of ${samples} each, in alternation\n`);
    console.log(
      "| Route | New session | After 1,000 messages | Ratio of medians | Ratio of means, with summaries |\n|---|---|---|---|---|",
    );
    for (const model of ["local", "relay"]) await measureLength(anna, model);
    const beforeMb = residentMb(cell.pid);
    const open = async (): Promise<void> => {
      for (let count = 0; count < idleSessions / 8; count++) await timedTurn(await anna.session());
    };
    await Promise.all(Array.from({ length: 8 }, open));
    console.log(
      `\nResident memory: ${beforeMb} MB, and ${residentMb(cell.pid)} MB with ${idleSessions} more idle sessions of one turn each.\n`,
    );
  });
}

async function measureLength(person: Person, model: string): Promise<void> {
  const long = await longSession(person, model);
  const [fresh, old]: [number[], number[]] = [[], []];
  for (let count = 0; count < samples; count++) {
    fresh.push(await timedTurn(await person.session("ask", { model })));
    old.push(await timedTurn(long));
  }
  const sum = (all: number[]): number => all.reduce((total, each) => total + each);
  const figures = [median(fresh), median(old), median(old) / median(fresh), sum(old) / sum(fresh)];
  console.log(`| ${model} | ${figures.map((figure) => figure.toFixed(2)).join(" | ")} |`);
}
