import { config } from "zod";
import type { Verdict } from "../../../../cells/proof/library.ts";

const maxFileMb = 64;

/** The verifier is loaded only after zod is told not to compile its schemas, which the page's policy forbids. */
export async function check(bundle: unknown, trust: unknown): Promise<Verdict> {
  config({ jitless: true });
  const { verify } = await import("../../../../cells/proof/library.ts");
  return verify(bundle, trust);
}

export async function jsonOf(file: File): Promise<unknown> {
  if (file.size > maxFileMb * 2 ** 20) throw new Error(`${file.name} is larger than ${maxFileMb} MB.`);
  const text = await file.text();
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(`${file.name} is not JSON.`);
  }
}
