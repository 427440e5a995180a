import { promisify } from "node:util";
import { logVerbosity, Server, ServerCredentials, setLogVerbosity } from "@grpc/grpc-js";
import { AdminService } from "../../proto/cloister/admin/v1/admin_pb.ts";
import { postAddress } from "../config/address-file.ts";
import { listenError } from "../config/listen.ts";
import type { Admin } from "./admin.ts";
import type { AdminContext } from "./context.ts";
import type { Dispatcher } from "./dispatcher.ts";
import { serveHealth } from "./health.ts";
import { type AdminConfig, addressFileOf, type Listener, loadListener, maxRequestMb } from "./listener.ts";
import { serveReflection } from "./reflection.ts";
import { keyOf, readRequest, serveMethod } from "./streams.ts";

/** For the last answers to leave. */
const lingerMs = 500;

export async function listen(settings: AdminConfig, context: AdminContext, dispatcher: Dispatcher): Promise<Admin> {
  const listener = await loadListener(settings);
  // It would write lines that are not JSON into the cell's log.
  if (!process.env.GRPC_VERBOSITY) setLogVerbosity(logVerbosity.NONE);
  const server = new Server({
    "grpc.max_receive_message_length": maxRequestMb * 2 ** 20,
    "grpc.max_concurrent_streams": 128,
    "grpc.keepalive_time_ms": 60_000,
    "grpc.max_connection_idle_ms": 300_000,
    "grpc.enable_channelz": 0,
  });
  for (const method of AdminService.methods) {
    serveMethod(server, method, (stream, gone) =>
      dispatcher.run(
        { method: method.localName, key: keyOf(stream), read: (signal) => readRequest(stream, signal) },
        gone,
      ),
    );
  }
  serveHealth(server, context.ready);
  serveReflection(server, dispatcher.callers);

  const host = listener.host.includes(":") ? `[${listener.host}]` : listener.host;
  const file = addressFileOf(context.config);
  try {
    const port = await promisify(server.bindAsync.bind(server))(
      `${host}:${listener.port}`,
      credentialsOf(listener),
    ).catch(({ message }: Error) => {
      throw listenError(`${settings.listen} (admin.listen)`, { message, code: /\bE[A-Z]{4,}\b/.exec(message)?.[0] });
    });
    const address = `${{ "0.0.0.0": "127.0.0.1", "[::]": "[::1]" }[host] ?? host}:${port}`;
    const withdraw = await postAddress(file, address, context.config.store !== undefined);
    return { address, close: () => withdraw().then(() => close(server)) };
  } catch (error) {
    server.forceShutdown();
    throw error;
  }
}

function credentialsOf({ tls }: Listener): ServerCredentials {
  if (!tls) return ServerCredentials.createInsecure();
  const pair = { cert_chain: Buffer.from(tls.cert), private_key: Buffer.from(tls.key) };
  return ServerCredentials.createSsl(tls.clientCa ? Buffer.from(tls.clientCa) : null, [pair], Boolean(tls.clientCa));
}

async function close(server: Server): Promise<void> {
  await new Promise<void>((resolve) => {
    setTimeout(resolve, lingerMs).unref();
    server.tryShutdown(() => resolve());
  });
  server.forceShutdown();
}
