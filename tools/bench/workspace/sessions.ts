import type { ChildProcess } from "node:child_process";
import { type Chat, type Person, people } from "../../../test/support/assistant.ts";
import { legal, writeCell } from "../../../test/support/cell.ts";
import { median, residentMb } from "../measures.ts";
import { prose } from "../relay/load.ts";
import { startScript } from "../start-script.ts";

const longTurns = 500;
const samples = 300;
const idleSessions = 10_000;

let sent = 0;

async function timed(chat: Chat): Promise<number> {
  const text = prose(200, ++sent);
  const startMs = performance.now();
  await chat.say(text);
  return performance.now() - startMs;
}

/** A model that answers 100 tokens at once, so that the time is the cell's own. */
export async function measureSessions(): Promise<void> {
  const children: ChildProcess[] = [];
  const url = `${await startScript(children, "relay/vendor.ts")}/v1`;
  const providers = [
    { name: "own", kind: "openai", url, selfHosted: true },
    { name: "vendor", kind: "openai", url, apiKeyEnv: "VENDOR_KEY", region: "eu", clearance: "internal" },
  ];
  const cell = await writeCell({
    cell: {
      cell: { tier: "full" },
      logLevel: "warn",
      providers,
      models: [
        { name: "local", provider: "own" },
        { name: "relay", provider: "vendor" },
      ],
    },
    policy: { workspaces: [{ ...legal, tier: "full" }] },
    env: { VENDOR_KEY: "benchmark" },
  });
  try {
    const { anna } = await people(cell, "anna");
    await cell.start();
    console.log(`Milliseconds for a whole turn, of ${samples} each, in alternation\n`);
    console.log(
      "| Route | New session | After 1,000 messages | Ratio of medians | Ratio of means, with summaries |\n|---|---|---|---|---|",
    );
    for (const model of ["local", "relay"]) await measureLength(anna, model);
    const beforeMb = residentMb(cell.pid);
    const open = async (): Promise<void> => {
      for (let count = 0; count < idleSessions / 8; count++) await timed(await anna.session());
    };
    await Promise.all(Array.from({ length: 8 }, open));
    console.log(
      `\nResident memory: ${beforeMb} MB, and ${residentMb(cell.pid)} MB with ${idleSessions} more idle sessions of one turn each.\n`,
    );
  } finally {
    for (const child of children) child.kill();
    await cell.stop();
  }
}

async function measureLength(person: Person, model: string): Promise<void> {
  const long = await person.session("ask", { model });
  for (let count = 0; count < longTurns; count++) await timed(long);
  const [fresh, old]: [number[], number[]] = [[], []];
  for (let count = 0; count < samples; count++) {
    fresh.push(await timed(await person.session("ask", { model })));
    old.push(await timed(long));
  }
  const sum = (all: number[]): number => all.reduce((total, each) => total + each);
  const figures = [median(fresh), median(old), median(old) / median(fresh), sum(old) / sum(fresh)];
  console.log(`| ${model} | ${figures.map((figure) => figure.toFixed(2)).join(" | ")} |`);
}
