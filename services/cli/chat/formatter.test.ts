import fc from "fast-check";
import { expect, it } from "vitest";
import type { SessionEvent } from "../../../cells/session/events.ts";
import { Formatter } from "./formatter.ts";

function shown(events: SessionEvent[], isTTY: boolean, colours = false) {
  const written = { out: "", err: "" };
  const screen = (name: "out" | "err") => ({
    isTTY,
    hasColors: () => colours,
    write: (text: string) => (written[name] += text),
  });
  const formatter = new Formatter(screen("out"), screen("err"));
  for (const event of events) formatter.show(event);
  formatter.close();
  return written;
}

const said = (...pieces: string[]): SessionEvent[] => pieces.map((text) => ({ type: "text", part: 1, text }));
const markdown =
  "# Title\nSome **bold** and `a ** b`, 2 * 3.\n- one\n  * two\n> quoted\n```js\n# **code**\n```\n**End**";

it("styles Markdown the same however it is split", () => {
  const whole = "Title\nSome bold and a ** b, 2 * 3.\n• one\n  • two\n│ quoted\n─── js\n# **code**\n───\nEnd\n";
  fc.assert(
    fc.property(fc.uniqueArray(fc.nat(markdown.length)), (cuts) => {
      const ends = [0, ...cuts.sort((one, other) => one - other), markdown.length];
      expect(shown(said(...ends.slice(1).map((end, at) => markdown.slice(ends[at], end))), true).out).toBe(whole);
    }),
  );
  expect(shown(said("**bold**"), true, true).out).toBe("\u001b[1mbold\u001b[22m\n");
});

it("writes only the answer to a pipe, as it was written", () => {
  expect(shown([{ type: "thinking", part: 0, text: "Hm" }, ...said(markdown)], false)).toEqual({
    out: `${markdown}\n`,
    err: "",
  });
});

it("lets no escape sequence through, in any kind of part", () => {
  const text = "a\u001b]0;title\u0007\u009b2J\rb";
  const parts = [
    { type: "tool_call", id: "1", name: text, arguments: text },
    {
      type: "tool_result",
      callId: "1",
      status: "success",
      verdict: "NET_POSITIVE",
      reason: "untainted",
      text,
      untrusted: true,
      changed: false,
    },
    { type: "plan", goal: text, steps: [{ title: text }] },
    { type: "draft", title: text, text },
    { type: "citation", document: text, passage: 1, marker: 1, basis: "rank", text },
    { type: "notice", code: "x", message: text, recovery: text },
  ];
  const events = [
    { type: "thinking", part: 0, text },
    ...said("\u001b", "[31m", text),
    ...parts.map((value) => ({ type: "part", part: 2, value })),
  ];
  const { out, err } = shown(events as SessionEvent[], true);
  expect([(out + err).match(/[^\P{Cc}\n]/gu), (out + err).match(/title/g)?.length]).toEqual([null, 12]);
});
