import { randomUUID } from "node:crypto";
import { type Meter, metrics } from "@opentelemetry/api";
import type { Logger } from "pino";
import { UsageError } from "../config/usage-error.ts";
import { version } from "../config/version.ts";
import { createInstruments, type Instruments } from "./instruments.ts";

export type Exporting = { instruments: Instruments | undefined; close(): Promise<void> };

type Signal = "TRACES" | "METRICS";
type Exporter = { meter: Meter; close(): Promise<unknown> };

const flushMs = 3000;

const known: Record<Signal, string[]> = {
  TRACES: ["otlp", "zipkin", "console", "none"],
  METRICS: ["otlp", "prometheus", "console", "none"],
};

/** Where the standard variables send a signal. Unlike in the SDK, the default is nowhere. */
export function exportersOf(signal: Signal, env: NodeJS.ProcessEnv = process.env): string[] {
  if (env.OTEL_SDK_DISABLED?.trim().toLowerCase() === "true") return [];
  const variable = `OTEL_${signal}_EXPORTER`;
  const named = [...new Set(env[variable]?.toLowerCase().match(/[^\s,]+/g))];
  const unknown = named.find((name) => !known[signal].includes(name));
  if (unknown) throw new UsageError(`${variable} names ${unknown}. It takes a list of ${known[signal].join(", ")}.`);
  if (named.length > 0) return named.includes("none") ? [] : named;
  return env[`OTEL_EXPORTER_OTLP_${signal}_ENDPOINT`] || env.OTEL_EXPORTER_OTLP_ENDPOINT ? ["otlp"] : [];
}

/**
 * Loads only what the variables ask for. A `brief` command shares them with the cell that it runs beside, so it
 * exports spans alone: the port is taken, and its counters would be gone before a rate could be taken.
 */
export async function startExporting(cell: string, logger: Logger, brief: boolean): Promise<Exporting> {
  const [spans, measures] = [exportersOf("TRACES"), brief ? [] : exportersOf("METRICS")];
  const pushed = measures.filter((name) => name !== "prometheus");
  const started: Exporter[] = [];
  if (measures.includes("prometheus")) started.push(await (await import("./prometheus.ts")).serveMetrics(logger));
  if (spans.length + pushed.length > 0) started.push(await startSdk(cell, spans, pushed));
  const meters = started.map(({ meter }) => meter);
  return {
    instruments: started.length > 0 ? createInstruments(cell, meters) : undefined,
    async close(): Promise<void> {
      const closed = Promise.allSettled(started.map((each) => each.close()));
      // A collector that is down must not hold up a stop.
      await Promise.race([closed, new Promise((done) => setTimeout(done, flushMs).unref())]);
    },
  };
}

async function startSdk(cell: string, spans: string[], measures: string[]): Promise<Exporter> {
  const [{ NodeSDK }, resources] = await Promise.all([
    import("@opentelemetry/sdk-node"),
    import("@opentelemetry/resources"),
  ]);
  const identity = {
    "service.name": "cloister",
    "service.version": version,
    // Replicas' series must not collide.
    "service.instance.id": randomUUID(),
    "cloister.cell": cell,
  };
  // The SDK takes these only from the environment, and only while it starts.
  const { env } = process;
  process.env = {
    ...env,
    OTEL_TRACES_EXPORTER: spans.join() || "none",
    OTEL_METRICS_EXPORTER: measures.join() || "none",
    OTEL_LOGS_EXPORTER: "none",
    OTEL_PROPAGATORS: "tracecontext",
  };
  try {
    const sdk = new NodeSDK({
      resource: resources.defaultResource().merge(resources.resourceFromAttributes(identity)),
      // The default detectors export the command line, where `cloister chat` has its prompt.
      resourceDetectors: [resources.envDetector, resources.hostDetector],
    });
    sdk.start();
    return { meter: metrics.getMeter("cloister"), close: () => sdk.shutdown() };
  } finally {
    process.env = env;
  }
}
