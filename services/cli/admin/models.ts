import { type Target, withAdmin } from "./connect.ts";
import { printMessage, printOrdered, printTable } from "./print.ts";

export async function list(options: Target): Promise<void> {
  const answer = await withAdmin(options, (admin) => admin.call("listModels", { cell: options.cell ?? "" }));
  if (options.json) return printMessage(answer);
  printTable(answer.models, {
    MODEL: ({ name }) => name,
    PURPOSE: ({ purpose }) => purpose,
    ROUTE: ({ route }) => route,
    RUNTIME: ({ runtime }) => runtime,
    STATE: ({ state }) => state,
    DEVICE: ({ device }) => device,
    CONTEXT: ({ contextTokens }) => contextTokens || "",
    RUNNING: ({ digest, running }) => (digest ? running : ""),
    WAITING: ({ digest, waiting }) => (digest ? waiting : ""),
  });
}

export async function load(model: string, options: Target): Promise<void> {
  const answer = await withAdmin(options, (admin) => admin.call("loadModel", { cell: options.cell ?? "", model }));
  printOrdered(answer, { done: "loaded" }, options.json);
}

export async function unload(model: string, options: Target): Promise<void> {
  const answer = await withAdmin(options, (admin) => admin.call("unloadModel", { cell: options.cell ?? "", model }));
  printOrdered(answer, { done: "unloaded" }, options.json);
}

export async function providers(options: Target): Promise<void> {
  const answer = await withAdmin(options, (admin) => admin.call("listProviders", { cell: options.cell ?? "" }));
  if (options.json) return printMessage(answer);
  const health: Record<string, string> = {
    closed: "taking calls",
    open: "paused after failures",
    disabled: "not used at this tier",
  };
  printTable(answer.providers, {
    PROVIDER: ({ name }) => name,
    KIND: ({ kind }) => kind,
    HOST: ({ selfHosted }) => (selfHosted ? "self" : "vendor"),
    FAILURES: ({ failures }) => failures,
    CIRCUIT: ({ circuit }) => `${circuit} (${health[circuit]})`,
  });
}
