import { afterEach, describe, expect, test, vi } from "vitest";
import { closeAll, doorTo, serverOf } from "./support/mcp-door.ts";

afterEach(closeAll);

const send = { name: "send", description: "Sends mail." };
const patiently = { timeout: 15_000 };

describe.each(["stdio", "http"])("over %s", (transport) => {
  async function open(...[tools, behaviour, more]: [Parameters<typeof serverOf>[0], object?, object?]) {
    const server = serverOf(tools, behaviour);
    const http = transport === "http" ? await server.listen() : undefined;
    return { server, http, ...(await doorTo([{ ...(http ?? server).entry, ...more }])) };
  }

  test("lists page by page, calls, and turns results into text, on one connection", async () => {
    const image = { type: "image", data: "AA==", mimeType: "image/png" };
    const text = (words: string) => ({ type: "text", text: words });
    const { server, names, call, logged } = await open(
      [
        { ...send, result: "sent" },
        { name: "a.b/c", content: [text("one"), { type: "resource", resource: { uri: "x:y", text: "two" } }] },
        { name: "picture", content: [text("see"), image] },
        { name: "structured", content: [], structuredContent: { n: 1 } },
        { name: "both", result: '{ "n": 1 }', structuredContent: { n: 1 } },
        { name: "long", result: `a${"😀".repeat(200)}` },
        { name: "sad", result: "no such box", isError: true },
        // The code that the SDK itself uses for a lost connection.
        { name: "broken", error: { code: -32000, message: "out of order" } },
        { name: "bad name" },
        { name: "huge", description: "x".repeat(70_000) },
        { name: "twice" },
        { name: "twice", description: "Another." },
      ],
      { pageSize: 5 },
      { maxResultChars: 256 },
    );
    const [listed] = await Promise.all([names(), names()]);
    expect(listed.join(" ").replaceAll("mail.", "")).toBe("send a.b/c picture structured both long sad broken");
    expect(await call("mail.send", '{"to":"anna"}')).toEqual({ status: "success", text: "sent" });
    expect(server.calls()).toEqual([{ tool: "send", arguments: { to: "anna" } }]);
    expect(await Promise.all(listed.slice(1).map((name) => call(name)))).toEqual([
      { status: "success", text: "one\ntwo" },
      { status: "partial", text: "see" },
      { status: "success", text: '{"n":1}' },
      { status: "success", text: '{ "n": 1 }' },
      { status: "partial", text: `a${"😀".repeat(127)}` },
      { status: "failed", text: "no such box" },
      { status: "failed", text: expect.stringContaining("out of order") },
    ]);
    for (const bad of ["[]", "{", '{"id":12345678901234567890}', `${'{"a":'.repeat(99)}1${"}".repeat(99)}`])
      expect((await call("mail.send", bad)).status).toBe("not_sent");
    expect(server.calls()).toHaveLength(8);
    expect(server.events("initialized")).toEqual([{ event: "initialized", capabilities: {} }]);
    expect(logged).toEqual([]);
  });

  test("a call with no answer is unknown and never repeated, and the server is reached again", async () => {
    const tools = [send, { name: "hang", hang: true }, { name: "die", die: "after" as const }];
    const { server, http, call } = await open(tools);
    expect((await call("mail.hang", "{}", { signal: AbortSignal.abort() })).status).toBe("not_sent");

    const stop = new AbortController();
    const hanging = call("mail.hang", "{}", { signal: stop.signal });
    await vi.waitFor(() => expect(server.calls()).toHaveLength(1), patiently);
    stop.abort();
    expect(await hanging).toEqual({ status: "unknown" });
    await vi.waitFor(() => expect(server.events("cancelled")).toHaveLength(1), patiently);

    expect(await call("mail.die")).toEqual({ status: "unknown" });
    if (http) {
      await http.stop();
      expect(await call("mail.send")).toEqual({ status: "not_sent", text: expect.stringContaining("ECONNREFUSED") });
      await server.listen(http.port);
    }
    await vi.waitFor(async () => expect((await call("mail.send")).status).toBe("success"), patiently);
    expect(server.calls().map(({ tool }) => tool)).toEqual(["hang", "die", "send"]);
  });

  test("follows list_changed", async () => {
    const { server, names } = await open([send, { name: "read" }], { notify: true });
    expect(await names()).toEqual(["mail.send", "mail.read"]);
    await vi.waitFor(async () => {
      server.set([send]);
      expect(await names()).toEqual(["mail.send"]);
    }, patiently);
  });
});
