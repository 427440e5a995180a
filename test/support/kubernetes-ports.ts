import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";

let next = 20_000 + (Number(process.env.VITEST_POOL_ID ?? 0) % 12) * 1000 + randomInt(900);

/**
 * A free port that stays free for the seconds until a pod binds it. It is below those that the system hands out, and
 * each test process has its own thousand.
 */
export async function sparePort(): Promise<number> {
  const port = next++;
  const probe = createServer().listen(port, "0.0.0.0");
  if (!(await once(probe, "listening").then(Boolean, () => false))) return sparePort();
  await once(probe.close(), "close");
  return port;
}
