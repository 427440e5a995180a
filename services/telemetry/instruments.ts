import { type Counter, type Gauge, type Histogram, metrics } from "@opentelemetry/api";

export type Instruments = {
  tokens: Histogram;
  duration: Histogram;
  firstToken: Histogram;
  queueWait: Histogram;
  turns: Counter;
  unloads: Counter;
  ignored: Counter;
  alarms: Counter;
  witnessed: Gauge;
  members: Gauge;
  waiting: Gauge;
  running: Gauge;
};

const doublingSeconds = Array.from({ length: 14 }, (_, step) => 0.01 * 2 ** step);
const quadruplingTokens = Array.from({ length: 14 }, (_, step) => 4 ** step);

/** Attributes come from configuration or from fixed lists, so every series set is bounded. */
export function createInstruments(): Instruments {
  const meter = metrics.getMeter("cloister");
  const seconds = (name: string, description: string): Histogram =>
    meter.createHistogram(name, { description, unit: "s", advice: { explicitBucketBoundaries: doublingSeconds } });
  return {
    tokens: meter.createHistogram("gen_ai.client.token.usage", {
      description: "Tokens of one round-trip",
      unit: "{token}",
      advice: { explicitBucketBoundaries: quadruplingTokens },
    }),
    duration: seconds("gen_ai.client.operation.duration", "Length of one round-trip"),
    firstToken: seconds("gen_ai.server.time_to_first_token", "From the start of a round-trip to its first output"),
    queueWait: seconds("cloister.inference.queue.wait", "Time that a call waited for a local model"),
    turns: meter.createCounter("cloister.turns", { description: "Turns and refusals", unit: "{turn}" }),
    unloads: meter.createCounter("cloister.inference.unloads", { description: "Models unloaded", unit: "{model}" }),
    ignored: meter.createCounter("cloister.fabric.ignored", {
      description: "Messages from NATS that were ignored",
      unit: "{message}",
    }),
    alarms: meter.createCounter("cloister.witness.alarms", {
      description: "Alarms about other cells' logs",
      unit: "{alarm}",
    }),
    witnessed: meter.createGauge("cloister.witness.logs", {
      description: "Other cells' logs that this one has witnessed",
      unit: "{log}",
    }),
    members: meter.createGauge("cloister.fabric.members", {
      description: "Live processes, this one included",
      unit: "{process}",
    }),
    waiting: meter.createGauge("cloister.inference.queue.waiting", {
      description: "Calls in a model's queue",
      unit: "{call}",
    }),
    running: meter.createGauge("cloister.inference.running", {
      description: "Calls that a model is running",
      unit: "{call}",
    }),
  };
}
