import type { Logger } from "pino";
import type { PolicyDocument } from "../../cells/policy/schema.ts";
import { disagreements } from "../config/agreement.ts";
import type { CellConfig } from "../config/cell-schema.ts";
import { ignoredReasons } from "../fabric/fabric.ts";
import type { FabricObserver } from "../fabric/node.ts";
import type { Instruments } from "./instruments.ts";
import { unexpectedIn } from "./logger.ts";

/** Whoever can publish on NATS must not be able to fill the log. */
const quietMs = 60_000;

export function fabricObserver(
  config: CellConfig,
  logger: Logger,
  instruments: Instruments | undefined,
): FabricObserver {
  const loggedMs = new Map<string, number>();
  let last = "";
  for (const reason of ignoredReasons) instruments?.add("ignored", 0, { "cloister.reason": reason });
  return {
    ignored(reason): void {
      instruments?.add("ignored", 1, { "cloister.reason": reason });
      if (performance.now() - (loggedMs.get(reason) ?? -Infinity) < quietMs) return;
      loggedMs.set(reason, performance.now());
      logger.warn({ reason }, "ignored a message from NATS");
    },
    adopted({ kind, version, digest, body }): void {
      logger.info({ kind, version, digest }, "adopted what the root signed");
      if (kind !== "policy") return;
      for (const reason of disagreements(config, body as PolicyDocument).slice(0, 20))
        logger.warn({ reason }, "the policy and cell.yaml disagree");
    },
    unreadable: ({ kind, version }) =>
      logger.error({ kind, version }, "cannot read what the root signed; upgrade this cell"),
    checked(state, members, reason): void {
      if (`${state} ${reason}` !== last)
        logger[state === "joined" && !reason ? "info" : "warn"]({ state, members, reason }, "fabric");
      last = `${state} ${reason}`;
    },
    unexpected: unexpectedIn(logger, instruments),
  };
}
