import { Writable } from "node:stream";
import { expect, it } from "vitest";
import { createProgressDisplay } from "./progress-display.ts";

function output(isTTY: boolean): string {
  let written = "";
  const write = (chunk: Buffer, _: string, done: () => void) => {
    written += chunk;
    done();
  };
  const stream = Object.assign(new Writable({ write }), { isTTY, columns: 100 });
  const display = createProgressDisplay(stream);
  display.show({ step: "download", file: "config.json", doneBytes: 10, totalBytes: 10 });
  for (let doneBytes = 0; doneBytes <= 1e8; doneBytes += 1e5) {
    display.show({ step: "download", file: "m.gguf", doneBytes, totalBytes: 1e8 });
  }
  display.stop();
  return written;
}

it("writes six plain lines to a log", () => {
  const expected = [0, 20, 40, 60, 80, 100].map((percent) => `Downloading m.gguf: ${percent}% of 100 MB\n`);
  expect(output(false)).toBe(expected.join(""));
});

it("draws a bar on a terminal", () => {
  expect(output(true)).toContain(`${"█".repeat(20)} 100% of 100 MB`);
});
