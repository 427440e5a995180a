import { existsSync } from "node:fs";
import { access, constants, mkdir } from "node:fs/promises";
import { join } from "node:path";
import { UsageError } from "../config/usage-error.ts";
import { createWhole, replaceWhole } from "../config/whole-file.ts";
import { logKeyFiles } from "../keys/log-key-files.ts";
import { lockKeys, retire } from "../keys/rotation.ts";
import type { Lock } from "../store/locks.ts";
import { type Header, otherKeyFiles } from "./format.ts";
import { type Keyring, keyringOf, readIfThere } from "./keyring.ts";

const keyFiles = ["log.pem", ...otherKeyFiles] as const;

/** The folder in which a restore leaves the cell's keys. No rotation runs in it until it is closed. */
export class KeyFolder {
  readonly #cell: string;
  readonly #path: string;
  readonly #own: string;
  readonly #lock: Lock;

  /** `instead` starts as a copy of the cell's `own`, which is then only read. */
  static async open(cell: string, own: string, instead: string | undefined): Promise<KeyFolder> {
    const path = instead ?? own;
    try {
      await mkdir(path, { recursive: true, mode: 0o700 });
      await access(path, constants.W_OK);
    } catch {
      throw new UsageError(
        `A restore makes a new log key, and cannot write to ${path}. Name a folder with --new-keys.`,
      );
    }
    for (const name of instead ? [...keyFiles, "model.pub"] : []) {
      const text = readIfThere(join(own, name));
      if (text) await createWhole(join(path, name), text);
    }
    return new KeyFolder(cell, path, own);
  }

  private constructor(cell: string, path: string, own: string) {
    [this.#cell, this.#path, this.#own] = [cell, path, own];
    this.#lock = lockKeys(path);
  }

  keyringWith({ keys }: Header): Keyring {
    return keyringOf(this.#cell, this.#path, readIfThere(logKeyFiles(this.#own).current), keys["log.pem"]);
  }

  /** The verifier key of its `log.pem`. */
  heldKey(): string | undefined {
    const held = readIfThere(logKeyFiles(this.#path).current);
    return [...keyringOf(this.#cell, this.#path)].find(([, pem]) => pem === held)?.[0];
  }

  /** Makes `pem` the next log key. Other keys that are here are the later ones and stay, unless they go `aside`. */
  async stage({ keys }: Header, pem: string, aside: string | undefined): Promise<void> {
    for (const name of keyFiles) {
      const [held, text] = [readIfThere(join(this.#path, name)), keys[name]];
      if (aside && held) await createWhole(join(aside, name), held);
      // The bundles that are here were signed with the model key that is here.
      if (text && name !== "log.pem" && (!held || (aside && name !== "model.pem")))
        await replaceWhole(join(this.#path, name), text);
    }
    const { current, next } = logKeyFiles(this.#path);
    await replaceWhole(next, pem);
    // Never the backup's own key, with which a cell that found no store would sign a second log.
    await createWhole(current, pem);
  }

  /** Ends a change of keys, if the next one is `named`. */
  async takeUp(named: string): Promise<void> {
    if (existsSync(logKeyFiles(this.#path).current))
      await retire(this.#cell, this.#path, { verifierKey: async () => named });
  }

  close(): void {
    this.#lock.close();
  }
}
