export type Listen = { host: string; port: number };

export function parseListen(text: string): Listen | undefined {
  const [, bracketed, plain, digits] = /^(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+)):(\d{1,5})$/.exec(text.trim()) ?? [];
  const host = bracketed ?? plain;
  return host !== undefined && Number(digits) <= 65_535 ? { host, port: Number(digits) } : undefined;
}

const causes: Record<string, string> = {
  EADDRINUSE: "the port is in use. Stop what holds it, or choose another address",
  EACCES: "this user may not use that port",
  EADDRNOTAVAIL: "this machine has no such address",
};

export function listenError(listen: string, error: unknown): Error {
  const { code = "", message } = error as NodeJS.ErrnoException;
  return new Error(`Cannot listen on ${listen}: ${causes[code] ?? message}.`);
}
