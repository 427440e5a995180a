/** Messages that anyone may read, drop, repeat or forge. */
export interface Bus {
  readonly connected: boolean;
  /** If nothing listens to `subject`, an empty message may come back on `bounce`. */
  publish(subject: string, data: Uint8Array, bounce?: string): void;
  subscribe(subject: string, receive: (data: Uint8Array, subject: string) => void): void;
  onConnection(changed: (connected: boolean) => void): void;
}

/** A removed entry has an empty value. */
export type Entry = { name: string; value: Uint8Array; revision: number };

export interface RegistryListener {
  /** What came before is void, and every entry will be delivered again. */
  reset(): void;
  entry(entry: Entry): void;
}

/** The shared bucket, which is trusted no more than the bus. Calls throw where it cannot be reached. */
export interface Registry {
  get(name: string): Promise<Entry | undefined>;
  /** With `revision`, only if the entry is still that one; 0 stands for none. */
  put(name: string, value: Uint8Array, revision?: number): Promise<void>;
  remove(name: string): Promise<void>;
  /** Resolves once `listener` has had everything that the bucket held when this was called. It goes on getting changes. */
  catchUp(listener: RegistryListener): Promise<void>;
}
