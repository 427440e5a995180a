import { setTimeout as sleep } from "node:timers/promises";
import { fromBinary } from "@bufbuild/protobuf";
import { jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { HeartbeatSchema } from "../../proto/cloister/fabric/v1/fabric_pb.ts";
import type { FabricConfig } from "../config/fabric-schema.ts";
import { Authority, type Identity } from "./authority.ts";
import { fingerprintOf } from "./ed25519.ts";
import { heartbeatSubject } from "./heartbeats.ts";
import { natsOptionsOf } from "./nats-bus.ts";

/** `cells` has how far the clock of each cell that was heard is ahead of this one. */
export type NatsFacts = { version: string; jetStream: boolean; policy: boolean; cells: Map<string, number> };

const timeout = 2000;
const listenMs = 1500;

/** Connects and listens, and publishes nothing to the fabric. */
export async function probeNats(config: FabricConfig, identity: Identity | undefined): Promise<NatsFacts> {
  const options = { ...(await natsOptionsOf(config, "cloister doctor")), reconnect: false, timeout };
  const connection = await connect(options).catch(({ message }: Error) => {
    throw new Error(`Cannot connect to ${config.nats.join(", ")}: ${message}.`);
  });
  try {
    const [authority, cells] = [identity && new Authority(identity, Date.now), new Map<string, number>()];
    connection.subscribe(heartbeatSubject, {
      callback(error, message): void {
        if (error) return;
        const heard = authority?.open("heartbeat", message.data, ({ payload }) => fromBinary(HeartbeatSchema, payload));
        if (typeof heard === "object") cells.set(heard.by.cell, heard.value.sentAtMs - Date.now());
      },
    });
    const { domain } = config;
    const manager = await jetstreamManager(connection, { timeout, ...(domain && { domain }) }).catch(() => undefined);
    const bucket = identity && `cloister-${fingerprintOf(identity.root)}`;
    const policy = await manager?.streams
      .getMessage(`KV_${bucket}`, { last_by_subj: `$KV.${bucket}.policy` })
      .catch(() => undefined);
    await sleep(listenMs);
    return {
      version: connection.info?.version ?? "",
      jetStream: manager !== undefined,
      policy: Boolean(policy),
      cells,
    };
  } finally {
    await connection.close();
  }
}
