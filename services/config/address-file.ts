import { readFile, rename, rm, writeFile } from "node:fs/promises";

const refreshMs = 1000;

/**
 * Tells commands where a listener is, and returns what takes that back. Replicas may share the file, so each writes it
 * again and again: it then names a live one.
 */
export async function postAddress(file: string, address: string, shared: boolean): Promise<() => Promise<void>> {
  const draft = `${file}.${encodeURIComponent(address)}`;
  const write = (): Promise<void> => writeFile(draft, address).then(() => rename(draft, file));
  let writing = write();
  await writing;
  const timer = shared ? setInterval(() => (writing = write().catch(() => {})), refreshMs).unref() : undefined;
  return async () => {
    clearInterval(timer);
    await writing;
    if ((await readFile(file, "utf8").catch(() => "")) === address) await rm(file, { force: true });
  };
}
