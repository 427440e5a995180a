import { randomUUID } from "node:crypto";
import { closeSync, fstatSync, openSync, statfsSync, unlinkSync } from "node:fs";
import { join } from "node:path";

/** What a sequence had evaluated, held outside the context. It is content. */
export interface SavedState {
  /** False if it could not; the sequence is then empty. */
  restore(sequence: number): Promise<boolean>;
  free(): void;
}

export interface States {
  /** The most tokens that one state could ever hold. */
  readonly maxTokens: number;
  /** Whether one of this many tokens fits beside those that are held. */
  hasRoom(tokens: number): boolean;
  save(sequence: number, tokens: number): Promise<SavedState | undefined>;
}

type Context = {
  /** Resolves with the bytes written. */
  save(sequence: number, path: string): Promise<number>;
  restore(sequence: number, path: string): Promise<boolean>;
};

type Options = { folder: string; budgetBytes: number; bytesPerToken: number };

export const sharedMemory = "/dev/shm";

const tmpfsMagic = 0x01021994;

/** What `folder` can still take without a disk: nothing, unless it is a tmpfs. */
export function freeMemoryBytes(folder: string): number {
  try {
    const { type, bavail, bsize } = statfsSync(folder);
    return process.platform === "linux" && type === tmpfsMagic ? bavail * bsize : 0;
  } catch {
    return 0;
  }
}

/**
 * The binding gives a sequence's state only to a file. These are in memory, and lose their names while still empty, so
 * they end with the process however it ends.
 */
export class StateFiles implements States {
  readonly #context: Context;
  readonly #options: Options;
  #heldBytes = 0;

  constructor(context: Context, options: Options) {
    this.#context = context;
    this.#options = options;
  }

  get maxTokens(): number {
    return Math.floor((this.#heldBytes + this.#roomBytes) / this.#options.bytesPerToken);
  }

  hasRoom(tokens: number): boolean {
    return tokens * this.#options.bytesPerToken <= this.#roomBytes;
  }

  async save(sequence: number, tokens: number): Promise<SavedState | undefined> {
    const file = this.hasRoom(tokens) ? this.#open() : undefined;
    if (file === undefined) return undefined;
    const path = `/proc/self/fd/${file}`;
    const bytes = await this.#context.save(sequence, path).catch(() => undefined);
    // llama.cpp does not notice when its last write fails, and `bytesPerToken` is an estimate.
    if (bytes !== fstatSync(file).size || this.#heldBytes + bytes > this.#options.budgetBytes) {
      closeSync(file);
      return undefined;
    }
    this.#heldBytes += bytes;
    return {
      restore: (target): Promise<boolean> => this.#context.restore(target, path),
      free: (): void => {
        closeSync(file);
        this.#heldBytes -= bytes;
      },
    };
  }

  get #roomBytes(): number {
    return Math.min(this.#options.budgetBytes - this.#heldBytes, freeMemoryBytes(this.#options.folder));
  }

  #open(): number | undefined {
    const path = join(this.#options.folder, `cloister-${randomUUID()}`);
    try {
      const file = openSync(path, "wx", 0o600);
      unlinkSync(path);
      return file;
    } catch {
      return undefined;
    }
  }
}
