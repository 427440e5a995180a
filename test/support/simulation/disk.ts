import type { Journal, JournalEntry } from "../../../cells/turn/ports.ts";
import type { Allowance } from "../../../services/store/allowances.ts";
import type { FabricRecord } from "../../../services/store/records.ts";
import type { Store } from "../../../services/store/store.ts";
import type { Spending } from "../../../services/store/usage-query.ts";

export const dayOf = (ms: number) => Math.floor(ms / 86_400_000);

/** What outlives a simulated process. */
export class Disk {
  readonly receipts = new Map<string, JournalEntry>();
  readonly #open = new Map<string, JournalEntry>();
  readonly #records = new Map<string, FabricRecord>();
  readonly #allowances = new Map<string, Allowance[]>();

  recover() {
    for (const [id, entry] of this.#open) this.receipts.set(id, entry);
    this.#open.clear();
  }

  spending(nowMs: number): Spending[] {
    return [...this.receipts.values()]
      .filter(({ outcome }) => outcome !== "refused")
      .map(({ account, usage, costMicros, atMs }) => ({
        ...account,
        today: dayOf(atMs) === dayOf(nowMs),
        tokens: usage.inputTokens + usage.outputTokens,
        costMicros,
      }));
  }

  /** `flush` never resolves once its process is dead. A write lands between two, so a crash can fall on either side. */
  mount(flush: () => Promise<void>) {
    const write = async <Result>(change: () => Result) => {
      await flush();
      const result = change();
      await flush();
      return result;
    };
    const journal: Journal = {
      open: (entry) => write(() => void this.#open.set(entry.id, entry)),
      close: (entry) =>
        write(() => {
          this.#open.delete(entry.id);
          this.receipts.set(entry.id, entry);
        }),
      discard: (id) => write(() => void this.#open.delete(id)),
      closeLater() {},
    };
    const store = {
      readRecords: async () => [...this.#records.values()],
      keepRecord: (record) =>
        write(() => {
          if (record.version > (this.#records.get(record.name)?.version ?? -1)) this.#records.set(record.name, record);
        }),
      readAllowances: async (counter) => structuredClone(this.#allowances.get(counter) ?? []),
      swapAllowances: ({ counter, seen, rows }) =>
        write(() => {
          const now = this.#allowances.get(counter) ?? [];
          if (JSON.stringify(now) !== JSON.stringify(seen)) return false;
          this.#allowances.set(counter, [...new Map([...now, ...rows].map((row) => [row.cell, { ...row }])).values()]);
          return true;
        }),
      recordAction: () => write(() => {}),
      keepEvidence: () => write(() => {}),
      revokeKeysOf: () => write(() => {}),
      mergeKeys: () => write(() => {}),
      findDefinition: async () => undefined,
      listKeys: async () => [],
    } satisfies Partial<Store>;
    return { journal, store };
  }
}
