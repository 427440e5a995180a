/** Measures JSON text without building it, since a small text of brackets or commas can take gigabytes to build. */
export function jsonShape(text: string): { depth: number; values: number } {
  let [level, depth, values] = [0, 0, 0];
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') at = endOfString(text, at);
    else if (character === "]" || character === "}") level--;
    else if (character === ",") values++;
    else if (character === "[" || character === "{") {
      values++;
      depth = Math.max(depth, ++level);
    }
  }
  return { depth, values };
}

function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end >= 0; end = text.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (text[end - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return end;
  }
  return text.length;
}
