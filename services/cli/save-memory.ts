import { setFlagsFromString } from "node:v8";

/** The young generation stays small, and the HTTP parser unoptimised: compiling that again would alone take 20 MB. */
const flags = ["semi-space-growth-factor=1", "optimize-for-size", "no-wasm-tier-up", "no-wasm-dynamic-tiering"];

/** For the commands that run on a small device. It must come before their code is loaded, which grows the heap. */
export function saveMemory(command: string): void {
  if (["chat", "do", "hitl"].includes(command)) for (const flag of flags) setFlagsFromString(`--${flag}`);
}
