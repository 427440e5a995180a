import { destination, type Logger, pino } from "pino";
import type { Instruments } from "./instruments.ts";

export type LogLevel = "error" | "warn" | "info";

/** JSON lines on standard error. Lines are dropped, not queued without end, if nothing reads them. */
export function createLogger(cell: string, level: LogLevel): Logger {
  const stream = destination({ fd: 2, sync: false, maxLength: 8 * 2 ** 20 });
  // A full disk under the log must not end the cell.
  stream.on("error", () => {});
  return pino({ level, base: { cell }, formatters: { level: (label) => ({ level: label }) } }, stream);
}

export function unexpectedIn(
  logger: Logger,
  instruments: Instruments | undefined,
  what = "unexpected error",
): (error: unknown) => void {
  instruments?.add("unexpected", 0);
  return (error) => {
    instruments?.add("unexpected", 1);
    logger.error({ error: withoutContent(error) }, what);
  };
}

/** An error's message may quote a request; its class and the places in its stack cannot. */
function withoutContent(error: unknown): { type: string; at: string[] } {
  if (!(error instanceof Error)) return { type: typeof error, at: [] };
  const { stack = "", message } = error;
  const afterMessage = stack.includes(message) ? stack.slice(stack.indexOf(message) + message.length) : "";
  return { type: error.name, at: (afterMessage.match(/^ {4}at .*$/gm) ?? []).map((frame) => frame.slice(7)) };
}
