import { stat } from "node:fs/promises";
import { compilePolicy, type Policy } from "../../cells/policy/policy.ts";
import type { CellConfig } from "./cell-schema.ts";
import { loadPolicy } from "./load.ts";
import { type Repeating, repeat } from "./repeat.ts";

const pollMs = 150;

export interface PolicyListener {
  /** Called before a policy takes effect. If it throws, the old one stays and it is tried again. */
  adopting(policy: Policy): Promise<void>;
  rejected(error: Error): void;
}

/** The policy file as last read without a problem. */
export class LivePolicy {
  #current: Policy;
  readonly #config: CellConfig;
  #watching: Repeating | undefined;

  constructor(config: CellConfig, initial: Policy) {
    this.#config = config;
    this.#current = initial;
  }

  get current(): Policy {
    return this.#current;
  }

  /** Polls, because editors and Kubernetes replace the file or a link above it, and a watch would lose it. */
  watch(listener: PolicyListener): void {
    let previous = "";
    let handled = "";
    this.#watching = repeat(pollMs, async () => {
      const version = await this.#version();
      // A half-written file can be a valid policy that lacks a pin, so it must first stand still.
      if (version === previous && version !== handled && (await this.#reload(version, listener))) handled = version;
      previous = version;
    });
  }

  close(): void {
    void this.#watching?.close();
  }

  async #reload(version: string, listener: PolicyListener): Promise<boolean> {
    const policy = await loadPolicy(this.#config).then(compilePolicy, (error: Error) => listener.rejected(error));
    if (!policy || policy.digest === this.#current.digest) return true;
    if ((await this.#version()) !== version) return false;
    try {
      await listener.adopting(policy);
    } catch {
      return false;
    }
    this.#current = policy;
    return true;
  }

  #version(): Promise<string> {
    return stat(this.#config.policy as string).then(
      ({ ino, size, mtimeMs, ctimeMs }) => `${ino} ${size} ${mtimeMs} ${ctimeMs}`,
      () => "unreadable",
    );
  }
}
