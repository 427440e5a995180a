import type { Server } from "node:http";
import type { AddressInfo } from "node:net";

/** Listens on loopback, and tells the benchmark where. */
export function announce(server: Server, port = 0): void {
  server.keepAliveTimeout = 600_000;
  server.listen(port, "127.0.0.1", () => console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}`));
}
