/**
 * Drops what a terminal would obey: control characters but for newline and tab, and bidirectional overrides. It works
 * character by character, so an escape sequence cannot get through by being split over two chunks.
 */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, "");
}
