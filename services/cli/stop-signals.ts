/** Under npm, one Ctrl-C arrives twice: from the terminal, and passed on. */
const repeatMs = 500;

/** `stop` aborts on the first SIGINT, SIGTERM or SIGHUP, and `hurry` on the next. */
export function stopSignals(): { stop: AbortSignal; hurry: AbortSignal } {
  const stop = new AbortController();
  const hurry = new AbortController();
  let firstMs = 0;
  const receive = (): void => {
    firstMs ||= Date.now();
    stop.abort();
    if (Date.now() - firstMs > repeatMs) hurry.abort();
  };
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, receive);
  return { stop: stop.signal, hurry: hurry.signal };
}
