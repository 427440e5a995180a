import { chmod, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { newId } from "../store/ids.ts";
import { refusal } from "./method.ts";

/** Replaces a file in one step, keeping its mode and a link to it. `record` runs once only that step is left. */
export async function replacePolicyFile(path: string, text: string, record: () => Promise<void>): Promise<void> {
  const file = await realpath(path).catch(() => path);
  const { mode } = await stat(file).catch(() => ({ mode: 0o600 }));
  const draft = `${file}.${newId()}`;
  const refuse = ({ code }: NodeJS.ErrnoException): never => {
    const recovery = "Change the file where it is kept; the cell reloads it.";
    throw refusal("invalid_request", `The cell cannot replace its policy file (${code}).`, recovery);
  };
  try {
    await writeFile(draft, text, { mode, flag: "wx", flush: true }).catch(refuse);
    await chmod(draft, mode);
    await record();
    await rename(draft, file).catch(refuse);
  } finally {
    await rm(draft, { force: true }).catch(() => {});
  }
}
