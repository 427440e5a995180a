import { idOfKey } from "../../../services/keys/api-keys.ts";
import { eventually } from "../../../test/support/cell.ts";
import { inside, type TestFabric } from "../../../test/support/fabric.ts";

async function secondsUntil(check: () => Promise<boolean>, startMs = performance.now()): Promise<string> {
  await eventually(check);
  return `${((performance.now() - startMs) / 1000).toFixed(2)} s`;
}

/** How long the US cell takes to learn what has happened on the EU cell, or to it. */
export async function measureReactions(fabric: TestFabric<"eu-1" | "us-1">): Promise<void> {
  const { "eu-1": eu, "us-1": us } = fabric.cells;
  const statusFor = async (key: string): Promise<number> => (await us.get("/v1/models", key)).status;
  const ask = async (): Promise<string> =>
    (await us.post("/v1/chat/completions", { model: "auto", messages: [{ role: "user", content: "Hi" }] })).text();
  const refused = async (): Promise<boolean> => (await ask()).includes("residency_unsatisfiable");
  console.log("\n| From | Until the other cell | Took |\n|---|---|---|");
  await inside(eu, async ({ get }) => {
    const [keys, store, node] = [await get("keys"), await get("store"), await get("fabric")];
    const key = await keys.create({ user: "anna", workspace: "legal" });
    const announced = async (status: number): Promise<string> => {
      const startMs = performance.now();
      await node?.announceKey(idOfKey(key));
      return secondsUntil(async () => (await statusFor(key)) === status, startMs);
    };
    console.log(`| A key is made | accepts it | ${await announced(200)} |`);
    await store.revokeKey(idOfKey(key));
    console.log(`| A key is revoked | refuses it | ${await announced(401)} |`);
  });
  process.kill(eu.pid, "SIGSTOP");
  console.log(
    `| The last cell in the pin freezes | refuses a turn | ${await secondsUntil(refused).finally(() => process.kill(eu.pid, "SIGCONT"))} |`,
  );
  console.log(`| It thaws | forwards again | ${await secondsUntil(async () => !(await refused()))} |`);
  await eu.signal("SIGKILL");
  console.log(`| It is killed | refuses a turn | ${await secondsUntil(refused)} |`);
}
