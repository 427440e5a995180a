import type { KeyObject } from "node:crypto";
import type { Logger } from "pino";
import type { ServerPlace, ToolAnswer, ToolServers } from "../../../cells/tools/servers.ts";
import { Fault, notice } from "../../../cells/turn/notice.ts";
import type { ServerReview, ToolReviews } from "../../admin/tool-reviews.ts";
import type { CellConfig } from "../../config/cell-schema.ts";
import { onLoopback } from "../../config/provider-schema.ts";
import type { ToolServerConfig } from "../../config/tool-server-schema.ts";
import type { Wakeups } from "../../replicas/wakeups.ts";
import type { ToolPinStore } from "../../store/tool-pins.ts";
import { callTool, notSent } from "./call.ts";
import { endpointOf } from "./endpoint.ts";
import type { Listing } from "./listing.ts";
import { PinnedTools } from "./pinned-tools.ts";
import { type SignedCall, signPrincipal } from "./principal.ts";
import { reviewsOf } from "./review.ts";
import { Trouble } from "./trouble.ts";
import { unlessAborted } from "./unless-aborted.ts";

export type ToolServerParts = {
  config: CellConfig;
  store: ToolPinStore;
  logger: Logger;
  wakeups: Wakeups;
  /** The current one, since it may be rotated. */
  logKey(): KeyObject;
};

export type OpenToolServers = ToolServers & ToolReviews & { reachable: string[]; close(): Promise<void> };

const acceptedTopic = "tools-accepted";
const maxCallsAtOnce = 256;

/** Starts nothing and connects to nothing until a server is used. Below the `full` tier, only `selfHosted` ones are. */
export async function openToolServers(parts: ToolServerParts): Promise<OpenToolServers> {
  const { config, store, wakeups } = parts;
  const places = new Map(config.toolServers.map((server) => [server.name, placeOf(config, server)]));
  const reachable = new Map<string, PinnedTools>();
  for (const server of config.toolServers.filter(({ selfHosted }) => selfHosted || config.cell.tier === "full"))
    reachable.set(server.name, new PinnedTools(server, await endpointOf(server, process.env), parts));
  const unsubscribe = reachable.size > 0 && wakeups.subscribe(acceptedTopic, (name) => reachable.get(name)?.outdate());
  const sign = (call: SignedCall): string => signPrincipal(config.cell.id, parts.logKey(), call);
  const running = new Map<string, number>();

  function barred(name: string): Fault {
    const recovery = "Check `toolServers` in cell.yaml.";
    return places.has(name)
      ? new Fault(
          notice("forbidden", `The tool server ${name} is not selfHosted, so it needs the tier full.`, { recovery }),
        )
      : new Fault(notice("not_found", "This cell has no such tool server.", { recovery }));
  }

  async function ask<Result>(
    name: string,
    signal: AbortSignal,
    work: (tools: PinnedTools) => Promise<Result>,
  ): Promise<Result> {
    const tools = reachable.get(name);
    if (!tools) throw barred(name);
    return unlessAborted(() => work(tools), signal).catch((error) => {
      if (!(error instanceof Trouble)) throw error;
      const recovery = "Try again shortly. An operator can check it with `cloister tool list`.";
      throw new Fault(notice("model_unavailable", `The tool server ${name} ${error.message}.`, { recovery }));
    });
  }

  function listNow(name: string, signal: AbortSignal): Promise<Listing> {
    return ask(name, signal, async (tools) => (await tools.look({ timeoutMs: tools.config.connectMs })).listing);
  }

  async function reviewOf(name: string, signal: AbortSignal): Promise<ServerReview> {
    try {
      return { name, problem: "", tools: reviewsOf(name, await listNow(name, signal), await store.readToolPins(name)) };
    } catch (error) {
      if (!(error instanceof Fault) || !places.has(name)) throw error;
      return { name, problem: error.message, tools: [] };
    }
  }

  return {
    reachable: [...reachable.keys()],
    places,
    list: (name, signal) => ask(name, signal, (tools) => tools.accepted()),
    async call(request, caller): Promise<ToolAnswer> {
      const [name = ""] = request.name.split(".", 1);
      const [tools, count = 0] = [reachable.get(name), running.get(name)];
      if (!tools) return notSent(barred(name).message);
      if (count >= maxCallsAtOnce) return notSent(`The tool server ${name} has ${maxCallsAtOnce} calls under way.`);
      running.set(name, count + 1);
      return callTool(tools, { request, caller, sign }).finally(() => running.set(name, (running.get(name) ?? 1) - 1));
    },
    review: (only, signal) => Promise.all((only ? [only] : [...places.keys()]).map((name) => reviewOf(name, signal))),
    async accept({ name, digest, by }, signal): Promise<void> {
      const [server = ""] = name.split(".", 1);
      const offered = (await listNow(server, signal)).tools.get(name.slice(server.length + 1));
      const recovery = "`cloister tool list` shows what it offers now.";
      if (!offered) throw new Fault(notice("not_found", "The server offers no such tool.", { recovery }));
      if (offered.digest !== digest)
        throw new Fault(notice("invalid_request", "The tool's definition does not have this digest.", { recovery }));
      await store.acceptTool(server, offered, by);
      reachable.get(server)?.outdate();
      wakeups.publish(acceptedTopic, server);
    },
    async close(): Promise<void> {
      if (unsubscribe) unsubscribe();
      await Promise.all([...reachable.values()].map((tools) => tools.close()));
    },
  };
}

/** A self-hosted server on stdio or loopback stands where the cell does. */
function placeOf({ cell }: CellConfig, { selfHosted, url, region, clearance }: ToolServerConfig): ServerPlace {
  const home = selfHosted && (url === undefined || onLoopback(url)) ? cell : undefined;
  return { selfHosted, region: region ?? home?.region ?? null, clearance: clearance ?? home?.clearance ?? null };
}
