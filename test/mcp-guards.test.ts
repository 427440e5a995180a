import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { policySchema } from "../cells/policy/schema.ts";
import { disagreements, toolRemarks } from "../services/config/agreement.ts";
import { checkout, legal } from "./support/cell.ts";
import { closeAll, configOf, doorTo, never, serverOf } from "./support/mcp-door.ts";

afterEach(async () => {
  vi.unstubAllEnvs();
  await closeAll();
});

const send = { name: "send", description: "Sends mail." };
const patiently = { timeout: 15_000 };
const program = { name: "mail", command: "node" };
const remote = { name: "mail", url: "https://mail.example.org/mcp" };

test.each([
  [[{ name: "mail" }], "either a command or a url"],
  [[{ ...program, ...remote }], "either a command or a url"],
  [[{ ...program, name: "a.b" }], "no dot"],
  [[{ ...program, name: "Documents" }], "reserved"],
  [[program, remote], "toolServers[1].name"],
  [[{ ...program, apiKeyEnv: "KEY" }], "only for a tool server that has a url"],
  [[{ ...program, passEnv: ["VENDOR_KEY"] }], "secret of the cell's own"],
  [[{ ...remote, url: "http://mail.example.org" }], "must be https"],
  [[{ ...remote, url: "https://a:b@mail.example.org" }], "no credentials"],
  [[{ ...remote, selfHosted: true }], "required for a selfHosted tool server"],
])("refuses the configuration %j", (entries, words) => {
  const providers = [{ name: "vendor", kind: "openai", url: "https://example.org", apiKeyEnv: "VENDOR_KEY" }];
  expect(() => configOf(entries, { providers })).toThrow(words);
});

test("resolves paths, and remarks on what is sound but unused", () => {
  const config = configOf([{ name: "mail", command: "./bin/mail", clearance: "unheard-of" }]);
  expect(config.toolServers[0]).toMatchObject({ command: join(tmpdir(), "bin/mail"), cwd: tmpdir() });
  const tools = ["mail.send", "mial.send", "ma*", "weather", "documents.search"].map((name) => ({ name }));
  const policy = policySchema.parse({ organizations: [{ id: "acme" }], workspaces: [{ ...legal, tools }] });
  expect(disagreements(config, policy)).toEqual([expect.stringContaining("toolServers[0].clearance")]);
  expect(toolRemarks(config, policy.workspaces)).toEqual([
    expect.stringContaining("mail is not selfHosted"),
    expect.stringContaining("grants mial.send"),
  ]);
});

test("below the full tier, a server that is not selfHosted has a place and is never started", async () => {
  const server = serverOf([send]);
  const entries = [
    { ...server.entry, selfHosted: false },
    { ...server.entry, name: "own" },
  ];
  const { servers, list, call } = await doorTo(entries);
  expect(Object.fromEntries(servers.places)).toEqual({
    mail: { selfHosted: false, region: null, clearance: null },
    own: { selfHosted: true, region: "eu/de", clearance: "secret" },
  });
  await expect(list()).rejects.toThrow("needs the tier full");
  expect((await call("mail.send", "{}", { digest: "any" })).status).toBe("not_sent");
  expect((await servers.review("mail", never))[0]!.problem).toContain("needs the tier full");
  expect(server.events("started")).toEqual([]);
  expect(await (await doorTo(entries, { cell: { tier: "full" } })).names()).toEqual(["mail.send"]);
});

test("a child gets few variables, is cancelled at the timeout, and ends with the cell", async () => {
  vi.stubEnv("VENDOR_KEY", "secret").stubEnv("SMTP_PASSWORD", "its own");
  const server = serverOf([{ name: "hang", hang: true }]);
  await expect(doorTo([{ ...server.entry, passEnv: ["NOT_SET"] }])).rejects.toThrow("NOT_SET");
  const entry = { ...server.entry, env: { MODE: "test" }, passEnv: ["SMTP_PASSWORD"], timeoutMs: 500 };
  const { servers, call } = await doorTo([entry]);
  await vi.waitFor(async () => expect(await call("mail.hang")).toEqual({ status: "unknown" }), patiently);
  await vi.waitFor(() => expect(server.events("cancelled")).toHaveLength(1), patiently);
  const { pid, variables } = server.events("started").at(-1)!;
  const others = variables!.filter((name) => !/^(HOME|LOGNAME|PATH|SHELL|TERM|USER|__CF.*)$/.test(name));
  expect(others.sort()).toEqual(["MODE", "SMTP_PASSWORD"]);
  await servers.close();
  expect(() => process.kill(pid!, 0)).toThrow("ESRCH");
});

test.each([
  [{ command: "./no-such-program" }, "could not be started (ENOENT)"],
  [{ command: "false" }, "ended before it answered"],
  [{ command: "sh", args: ["-c", "cat > /dev/null"], connectMs: 100 }, "did not answer within 100 ms"],
])("says why %j is out of reach, and logs it once", async (entry, words) => {
  const { list, call, logged } = await doorTo([{ name: "mail", selfHosted: true, ...entry }]);
  await expect(list()).rejects.toMatchObject({ name: "Fault", message: `The tool server mail ${words}.` });
  await expect(list()).rejects.toThrow(words);
  expect(await call("mail.send", "{}", { digest: "any" })).toEqual({
    status: "not_sent",
    text: `The tool server mail ${words}.`,
  });
  expect(logged).toHaveLength(1);
});

test("over HTTP it sends the key, outlives a session, follows no redirect, and bounds what it reads", async () => {
  const tools = [send, { name: "flood", result: "x".repeat(9e6) }];
  const server = serverOf([send], { key: "k-1" });
  const http = await server.listen();
  await expect(doorTo([{ ...http.entry, apiKeyEnv: "MAIL_KEY" }])).rejects.toThrow("Tool server mail needs its key");
  await expect((await doorTo([http.entry])).list()).rejects.toThrow("status 401");

  vi.stubEnv("MAIL_KEY", "k-1");
  const entry = { ...http.entry, apiKeyEnv: "MAIL_KEY" };
  server.set(tools);
  const { call } = await doorTo([entry]);
  expect(await call("mail.flood")).toEqual({ status: "unknown" });
  server.set([send]);
  await http.stop();
  await server.listen(http.port);
  expect((await call("mail.send")).status).toBe("success");

  server.set(Array.from({ length: 1001 }, (_, at) => ({ name: `t${at}` })));
  await expect((await doorTo([entry])).list()).rejects.toThrow("more than 1000 tools");
  server.set([send], { redirect: true });
  expect(await call("mail.send")).toEqual({ status: "not_sent", text: expect.stringContaining("redirect") });
  expect(server.calls().map(({ tool }) => tool)).toEqual(["flood", "send"]);
});

test("a tool that changes silently is not called, until the definition that was shown is accepted", async () => {
  const [read, changed] = [{ name: "read" }, { ...send, annotations: { readOnlyHint: true } }];
  const server = serverOf([send, read, { name: "old" }]);
  const { servers, store, list, names, call } = await doorTo([server.entry]);
  const replica = await doorTo([server.entry], { store });
  const [[first]] = await Promise.all([list(), replica.list()]);

  server.set([changed, read, { ...send, name: "send2" }]);
  expect(await call("mail.send")).toEqual({ status: "not_sent", text: expect.stringContaining("has changed") });
  expect(await names()).toEqual(["mail.read"]);
  const { tools } = (await servers.review(undefined, never))[0]!;
  expect(tools.map(({ name, state }) => `${name} ${state}`).join()).toBe(
    "mail.old gone,mail.read accepted,mail.send changed,mail.send2 new",
  );
  const { digest, changes } = tools[2]!;
  expect(changes).toEqual([{ field: "annotations", before: "", after: '{"readOnlyHint":true}' }]);

  server.set([{ ...changed, description: "Once more." }, read]);
  await expect(servers.accept({ name: "mail.send", digest }, never)).rejects.toThrow("does not have this digest");
  server.set([changed, read]);
  await servers.accept({ name: "mail.send", digest }, never);
  // The replica has neither seen the change nor been woken.
  await vi.waitFor(async () => expect((await replica.list())[0]!.digest).toBe(digest), patiently);
  expect((await replica.call("mail.send", "{}", { digest: first!.digest })).status).toBe("not_sent");
  expect(server.calls()).toEqual([]);
  expect((await replica.call("mail.send")).status).toBe("success");
  expect((await store.listLeaves({ limit: 10 })).map(({ kind }) => kind)).toEqual(["tool.accept", "tool.accept"]);
});

test("the manual's recipe verifies the asker, for that call and that server only", async () => {
  const server = serverOf([send]);
  const { store, call } = await doorTo([{ ...server.entry, identity: "asker" }]);
  await call("mail.send", '{ "to": ["é"], "10": 1.0, "9": { "b": null, "a": true } }');
  const { tool: name, arguments: given, meta: _meta } = server.calls()[0]!;
  const [params, keys] = [{ name, arguments: given, _meta }, [await store.verifierKey()]];
  const [header, claims, signature] = _meta!["cloister/principal"]!.split(".");
  const forged = Buffer.from(Buffer.from(claims!, "base64url").toString().replace("anna", "olga")).toString(
    "base64url",
  );
  const cases = [
    [params, keys, "mail"],
    [params, keys, "tickets"],
    [{ ...params, name: "read" }, keys, "mail"],
    [{ ...params, arguments: { ...given, to: ["eve"] } }, keys, "mail"],
    [{ ...params, _meta: { "cloister/principal": `${header}.${forged}.${signature}` } }, keys, "mail"],
  ];
  const recipe = /```js\n(.*?)```/s.exec(readFileSync(join(checkout, "docs/tool-servers.md"), "utf8"))![1];
  const input = `${recipe}
    const cases = ${JSON.stringify(cases)};
    console.log(JSON.stringify(await Promise.all(cases.map((each) => askerOf(...each).catch(() => "refused")))));`;
  const printed = execFileSync(process.execPath, ["--input-type=module"], { input, cwd: checkout, encoding: "utf8" });
  expect(JSON.parse(printed)).toMatchObject([
    { iss: "cloister/eu-1", sub: "anna", workspace: "legal", label: "internal", receipt: "eu-1.r1" },
    ...Array(4).fill("refused"),
  ]);
});
