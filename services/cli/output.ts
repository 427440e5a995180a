import { printable } from "./printable.ts";

export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`);
}

/** The same value, with an escape for each character that a terminal would obey or hide. */
export function visibleJson(value: unknown, indent?: number): string {
  const escaped = (found: string): string =>
    found
      .split("")
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
      .join("");
  return JSON.stringify(value, null, indent).replace(/[\u007f-\u009f\p{Cf}]/gu, escaped);
}

export function printJson(value: unknown): void {
  process.stdout.write(jsonLine(value));
}

/** For progress and remarks, which are not the command's result. */
export function say(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

export function jsonLine(value: unknown): string {
  return `${visibleJson(value)}\n`;
}
