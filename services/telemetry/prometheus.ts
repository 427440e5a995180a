import type { Meter } from "@opentelemetry/api";
import { PrometheusExporter } from "@opentelemetry/exporter-prometheus";
import { MeterProvider } from "@opentelemetry/sdk-metrics";
import { fastify } from "fastify";
import type { Logger } from "pino";
import { listenError, parseListen } from "../config/listen.ts";
import { UsageError } from "../config/usage-error.ts";

/** The exporter's own listener would take every interface, and keep quiet about a port that is in use. */
export async function serveMetrics(logger: Logger): Promise<{ meter: Meter; close(): Promise<void> }> {
  const host = process.env.OTEL_EXPORTER_PROMETHEUS_HOST?.trim() || "127.0.0.1";
  const port = process.env.OTEL_EXPORTER_PROMETHEUS_PORT?.trim() || "9464";
  const address = `${host.includes(":") && !host.startsWith("[") ? `[${host}]` : host}:${port}`;
  const listen = parseListen(address);
  if (!listen) throw new UsageError(`OTEL_EXPORTER_PROMETHEUS_HOST and _PORT make ${address}, which is no address.`);

  const exporter = new PrometheusExporter({
    preventServerStart: true,
    withoutScopeInfo: true,
    withoutTargetInfo: true,
  });
  const provider = new MeterProvider({ readers: [exporter] });
  const server = fastify({ forceCloseConnections: true, requestTimeout: 10_000 });
  server.get("/metrics", ({ raw }, reply) => exporter.getMetricsRequestHandler(raw, reply.hijack().raw));
  const url = await server.listen(listen).catch((error: unknown) => {
    throw listenError(`${address} for Prometheus`, error);
  });
  server.server.unref();
  logger.info({ metrics: `${url}/metrics` }, "serving metrics");
  return { meter: provider.getMeter("cloister"), close: () => server.close() };
}
