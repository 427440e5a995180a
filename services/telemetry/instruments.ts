import type { Attributes, Meter, MetricOptions } from "@opentelemetry/api";
import { counters, gauges, histograms, type Metric } from "./metrics.ts";

type Write<Name> = (name: Name, value: number, attributes?: Attributes) => void;

export type SetGauge = Write<keyof typeof gauges>;

export type Instruments = {
  /** Adding 0 at start-up makes a series exist, so that its first event is an increase. */
  add: Write<keyof typeof counters>;
  record: Write<keyof typeof histograms>;
  /** `read` runs at each scrape or export. One that fails leaves its gauges as they were. */
  watch(read: (set: SetGauge) => void | Promise<void>): void;
};

/** Writes to each of `meters`. The cell is on every series, since few back ends make labels of a resource. */
export function createInstruments(cell: string, meters: Meter[]): Instruments {
  const each = <Row, Made>(table: Record<string, Row>, make: (meter: Meter, row: Row) => Made): Map<string, Made>[] =>
    meters.map((meter) => new Map(Object.entries(table).map(([key, row]) => [key, make(meter, row)])));
  const options = ([, unit, description]: Metric): MetricOptions => ({ unit, description });
  const counting = each(counters, (meter, row) => meter.createCounter(row[0], options(row)));
  const recording = each(histograms, (meter, [row, explicitBucketBoundaries]) =>
    meter.createHistogram(row[0], { ...options(row), advice: { explicitBucketBoundaries } }),
  );
  const watched = each(gauges, (meter, row) => meter.createObservableGauge(row[0], options(row)));
  const here = (attributes?: Attributes): Attributes => ({ "cloister.cell": cell, ...attributes });
  return {
    add(name, value, attributes): void {
      for (const made of counting) made.get(name)?.add(value, here(attributes));
    },
    record(name, value, attributes): void {
      for (const made of recording) made.get(name)?.record(value, here(attributes));
    },
    watch(read): void {
      for (const [at, made] of watched.entries())
        meters[at]?.addBatchObservableCallback(
          (result) =>
            read((name, value, attributes) => {
              const gauge = made.get(name);
              if (gauge) result.observe(gauge, value, here(attributes));
            }),
          [...made.values()],
        );
    },
  };
}

/** Says whether a name is among the first `most` that it was asked about. A series is never forgotten. */
export function firstOf(most: number): (name: string) => boolean {
  const admitted = new Set<string>();
  return (name) => (admitted.size < most ? admitted.add(name) : admitted).has(name);
}

/** Stands for the names that found no room. No id has brackets. */
export const others = "(others)";
