import { setTimeout as sleep } from "node:timers/promises";
import { create, toBinary } from "@bufbuild/protobuf";
import type { Server } from "@grpc/grpc-js";
import { Fault, notice } from "../../cells/turn/notice.ts";
import { AdminService } from "../../proto/cloister/admin/v1/admin_pb.ts";
import {
  Health,
  HealthCheckRequestSchema,
  HealthCheckResponseSchema,
  HealthCheckResponse_ServingStatus as Serving,
} from "../../proto/grpc/health/v1/health_pb.ts";
import { decode } from "./dispatcher.ts";
import { refusal } from "./method.ts";
import { readRequest, serveMethod } from "./streams.ts";

/** Of each method, so that watchers cannot crowd out a probe. */
const maxOpen = 32;
const watchMs = 250;

/** The standard health service. Like /readyz it needs no key, and says nothing but whether the cell takes turns. */
export function serveHealth(server: Server, ready: () => Promise<boolean>): void {
  const statusOf = async (service: string): Promise<Serving> => {
    if (service !== "" && service !== AdminService.typeName) return Serving.SERVICE_UNKNOWN;
    return (await ready()) ? Serving.SERVING : Serving.NOT_SERVING;
  };
  for (const method of Health.methods) {
    const once = method.methodKind === "unary";
    let open = 0;
    serveMethod(server, method, async function* (stream, signal): AsyncGenerator<Uint8Array> {
      if (open >= maxOpen) throw new Fault(notice("rate_limited", `${maxOpen} such health calls are open.`));
      open++;
      try {
        const { service } = decode(HealthCheckRequestSchema, await readRequest(stream, signal));
        for (let sent: Serving | undefined; ; await sleep(watchMs, undefined, { signal })) {
          const status = await statusOf(service);
          if (once && status === Serving.SERVICE_UNKNOWN)
            throw refusal("not_found", "There is no such service.", "Leave the name empty.");
          if (status !== sent) yield toBinary(HealthCheckResponseSchema, create(HealthCheckResponseSchema, { status }));
          if (once) return;
          sent = status;
        }
      } finally {
        open--;
      }
    });
  }
}
