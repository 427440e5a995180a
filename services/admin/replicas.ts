import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import { noticeOf } from "../../cells/turn/notice.ts";
import { newId } from "../store/ids.ts";
import type { AdminContext } from "./context.ts";
import { processOf, processSchema } from "./process.ts";

/** A wakeup may be lost, so an order is repeated at this pace until each replica is done or has fallen silent. */
const roundMs = 100;
const roundsToGather = 3;
const roundsUntilSilent = 30;

const orderSchema = z.object({
  id: z.string(),
  action: z.enum(["report", "cell.drain", "cell.resume", "model.load", "model.unload"]),
  model: z.string().default(""),
});

const reportSchema = z.object({
  order: z.string(),
  process: processSchema,
  state: z.enum(["done", "working", "failed", "silent"]),
  failure: z.string().default(""),
});

export type Order = z.output<typeof orderSchema>;
export type Report = z.output<typeof reportSchema>;
type Progress = Pick<Report, "state" | "failure">;

/** Gives orders to every process of this cell, and obeys those of the others. */
export class Replicas {
  readonly #context: AdminContext;
  /** So that an order that is repeated is obeyed once. */
  readonly #obeyed = new LRUCache<string, Progress>({ max: 1024 });
  readonly #unsubscribe: () => void;

  constructor(context: AdminContext) {
    this.#context = context;
    this.#unsubscribe = this.#subscribe("admin.order", orderSchema, (order) =>
      context.wakeups.publish("admin.report", JSON.stringify(this.#obey(order))),
    );
  }

  /** Returns what each replica last reported, this one first: when none is working, or after `waitMs`. */
  async order(wanted: Omit<Order, "id">, waitMs: number, signal: AbortSignal): Promise<Report[]> {
    const { config, fabric, wakeups } = this.#context;
    const order = { ...wanted, id: newId() };
    const untilMs = performance.now() + waitMs;
    const heard = new Map<string, { report: Report; round: number }>();
    let round = 0;
    const hear = (report: Report): void => {
      if (report.order === order.id) heard.set(report.process.instance, { report, round });
    };
    hear(this.#obey(order));
    // Only a fabric knows which replicas there are. Without one, they are those that answer.
    for (const member of fabric?.peers.live().slice(1) ?? []) {
      if (config.store && member.cell === config.cell.id)
        hear({ order: order.id, process: processOf(member), state: "silent", failure: "" });
    }
    const unsubscribe = this.#subscribe("admin.report", reportSchema, hear);
    try {
      for (; ; round++) {
        hear(this.#obey(order));
        if (config.store) wakeups.publish("admin.order", JSON.stringify(order));
        let waiting = config.store !== undefined && round < roundsToGather;
        for (const { report, round: last } of heard.values()) {
          if (report.state === "done" || report.state === "failed") continue;
          if (round - last > roundsUntilSilent) report.state = "silent";
          else waiting ||= report.state === "silent" || performance.now() < untilMs;
        }
        if (!waiting) return [...heard.values()].map(({ report }) => report);
        await sleep(roundMs, undefined, { signal });
      }
    } finally {
      unsubscribe();
    }
  }

  close(): void {
    this.#unsubscribe();
  }

  #obey(order: Order): Report {
    const { running, self } = this.#context;
    const progress = this.#obeyed.get(order.id) ?? this.#begin(order);
    if (order.action !== "report") this.#obeyed.set(order.id, progress);
    if (order.action === "cell.drain") {
      progress.failure = running.paused ? "" : "It was resumed meanwhile.";
      progress.state = progress.failure ? "failed" : running.count > 0 ? "working" : "done";
    }
    return { order: order.id, process: processOf(self()), ...progress };
  }

  #begin({ action, model }: Order): Progress {
    const { running, localModels } = this.#context;
    if (action === "cell.drain" || action === "cell.resume") running.paused = action === "cell.drain";
    if (action !== "model.load" && action !== "model.unload") return { state: "done", failure: "" };
    const progress: Progress = { state: "working", failure: "" };
    (action === "model.load" ? localModels.load(model) : localModels.unload(model)).then(
      () => Object.assign(progress, { state: "done" }),
      (error) => Object.assign(progress, { state: "failed", failure: noticeOf(error).message }),
    );
    return progress;
  }

  #subscribe<Heard>(topic: string, schema: z.ZodType<Heard>, listen: (heard: Heard) => void): () => void {
    return this.#context.wakeups.subscribe(topic, (text) => {
      let heard: Heard;
      try {
        heard = schema.parse(JSON.parse(text));
      } catch {
        // A replica of another version may say what this one does not know.
        return;
      }
      listen(heard);
    });
  }
}
