import type { FabricRecord } from "../store/records.ts";
import type { Store } from "../store/store.ts";

/** What the store keeps of one fabric. */
export type Records = {
  kept: ReadonlyMap<string, FabricRecord>;
  keep(name: string, version: number, value?: string): Promise<void>;
};

export async function openRecords(store: Pick<Store, "readRecords" | "keepRecord">, fabric: string): Promise<Records> {
  const prefix = `${fabric}/`;
  const own = (await store.readRecords()).filter(({ name }) => name.startsWith(prefix));
  const kept = new Map(own.map((record) => [record.name.slice(prefix.length), record]));
  return {
    kept,
    async keep(name, version, value = ""): Promise<void> {
      const record = { name: prefix + name, version, value };
      await store.keepRecord(record);
      kept.set(name, record);
    },
  };
}
