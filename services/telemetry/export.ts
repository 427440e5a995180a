import { version } from "../config/version.ts";

export type Exporting = { enabled: boolean; close(): Promise<void> };

const flushMs = 3000;

/**
 * Starts OpenTelemetry if a standard variable names somewhere to send to. Otherwise the SDK is not even loaded, since
 * its default is to connect to a local collector.
 */
export async function startExporting(cell: string): Promise<Exporting> {
  const { env } = process;
  const signals = ["TRACES", "METRICS", "LOGS"];
  const named = (signal: string): boolean =>
    Boolean(
      env[`OTEL_${signal}_EXPORTER`] || env[`OTEL_EXPORTER_OTLP_${signal}_ENDPOINT`] || env.OTEL_EXPORTER_OTLP_ENDPOINT,
    );
  if (env.OTEL_SDK_DISABLED?.toLowerCase() === "true" || !signals.some(named))
    return { enabled: false, close: async (): Promise<void> => {} };
  for (const signal of signals) if (!named(signal)) env[`OTEL_${signal}_EXPORTER`] = "none";

  const [{ NodeSDK }, resources] = await Promise.all([
    import("@opentelemetry/sdk-node"),
    import("@opentelemetry/resources"),
  ]);
  const identity = { "service.name": "cloister", "service.version": version, "cloister.cell": cell };
  const sdk = new NodeSDK({
    resource: resources.defaultResource().merge(resources.resourceFromAttributes(identity)),
    // The default detectors export the command line, where `cloister chat` has its prompt.
    resourceDetectors: [resources.envDetector, resources.hostDetector],
  });
  sdk.start();
  return {
    enabled: true,
    // A collector that is down must not hold up a stop.
    close: () =>
      Promise.race([sdk.shutdown().catch(() => {}), new Promise<void>((done) => setTimeout(done, flushMs).unref())]),
  };
}
