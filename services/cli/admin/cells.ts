import { countOf } from "../numbers.ts";
import { print } from "../output.ts";
import type { Answered } from "./client.ts";
import { type Target, withAdmin } from "./connect.ts";
import { printMessage, printOrdered, printTable } from "./print.ts";

export function cells(options: Target & { watch?: true }): Promise<void> {
  const { cell = "", watch, json } = options;
  return withAdmin(
    options,
    async (admin) => {
      for await (const view of admin.stream(watch ? "watchCells" : "listCells", { cell })) {
        if (json) printMessage(view);
        else printCells(view);
        if (watch && !json) print("");
      }
    },
    watch,
  );
}

function stateOf({ incompatible, draining }: { incompatible: boolean; draining: boolean }): string {
  return incompatible ? "incompatible" : draining ? "draining" : "serving";
}

function printCells({ cells, fabric }: Answered<"listCells" | "watchCells">): void {
  printTable(cells, {
    CELL: ({ cell }) => cell,
    INSTANCE: ({ instance }) => instance.slice(0, 8),
    REGION: ({ region }) => region,
    CLEARANCE: ({ clearance }) => clearance,
    TIER: ({ tier }) => tier,
    STATE: (each) => (each === cells[0] && fabric && fabric.state !== "joined" ? fabric.state : stateOf(each)),
    TURNS: ({ turns }) => turns,
    ...(fabric && { POLICY: (each) => each.policyVersion, REVOCATIONS: (each) => each.revocationsVersion }),
    VERSION: ({ version }) => version,
    ...(fabric && { PROTOCOL: (each) => each.protocol || 1 }),
    URL: ({ url }) => url,
    MODELS: ({ models }) => models.map(({ name, loaded }) => (loaded ? name : `${name} (unloaded)`)).join(", "),
  });
  if (!fabric) return;
  const ignored = fabric.ignored.filter(({ count }) => count > 0).map(({ reason, count }) => `${count} ${reason}`);
  print(`\n${cells[0]?.cell} is ${fabric.state}. Ignored messages: ${ignored.join(", ") || "none"}.`);
}

export async function capabilities(options: Target): Promise<void> {
  const answer = await withAdmin(options, (admin) => admin.call("getCapabilities", { cell: options.cell ?? "" }));
  if (options.json) return printMessage(answer);
  print(`${answer.cell} runs Cloister ${answer.version}.\n`);
  printTable(answer.capabilities, {
    CAPABILITY: ({ name }) => name,
    STATE: ({ on }) => (on ? "on" : "off"),
    DETAIL: ({ detail }) => detail,
  });
}

export async function drain(options: Target & { wait?: string | true }): Promise<void> {
  const { cell = "", wait } = options;
  const waitSeconds = wait === true ? 600 : (countOf("--wait", wait) ?? 0);
  const answer = await withAdmin(options, (admin) => admin.call("drain", { cell, waitSeconds }), waitSeconds > 600);
  printOrdered(answer, { done: "drained", ...(!wait && { working: "draining" }) }, options.json);
}

export async function resume(options: Target): Promise<void> {
  const answer = await withAdmin(options, (admin) => admin.call("resume", { cell: options.cell ?? "" }));
  printOrdered(answer, { done: "serving" }, options.json);
}
