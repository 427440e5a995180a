export type Defer = (undo: () => unknown) => void;

/** Runs what was deferred, last first, however `use` ends. */
export async function withCleanup<Result>(use: (defer: Defer) => Promise<Result>): Promise<Result> {
  const undos: (() => unknown)[] = [];
  try {
    return await use((undo) => void undos.unshift(undo));
  } finally {
    for (const undo of undos) await undo();
  }
}
