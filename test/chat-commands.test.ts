import { spawn } from "node:child_process";
import { once } from "node:events";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { calling, playedBy, stepping } from "./support/assistant.ts";
import { cliPath, eventually, legal, type TestCell, writeCell } from "./support/cell.ts";
import { type FakeVendor, lastUserText, startFakeVendor } from "./support/fake-vendor.ts";
import { mcpServer } from "./support/mcp.ts";

const mail = mcpServer("mail", [{ name: "send" }]);
let cell: TestCell;
let vendor: FakeVendor;

beforeAll(async () => {
  vendor = await startFakeVendor();
  const policy = { workspaces: [{ ...legal, tools: [{ name: "mail.send", effect: "send" }] }] };
  cell = await writeCell({ cell: { ...playedBy(vendor), toolServers: [mail.entry] }, policy });
});
afterAll(() => Promise.all([cell.stop().then(mail.close), vendor.close()]));

const json = async (...args: string[]) => JSON.parse((await cell.run([...args, "--json"])).stdout);

it("queues each consequence with no cell running, and goes on from a new process once it is decided", async () => {
  vendor.reply = stepping(calling("mail.send", { to: "ben" }), calling("mail.send", { to: "cara" }));
  expect(await cell.run(["do", "Tell them", "--hitl"])).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("hitl approve"),
  });
  const { decisions } = await json("hitl", "list");
  expect([decisions, mail.calls()]).toMatchObject([
    [{ tool: "mail.send", arguments: { to: "ben" }, status: "pending" }],
    [],
  ]);
  const { decision } = await json("hitl", "approve", decisions[0].id);
  expect(await cell.run(["hitl", "deny", decision.id])).toMatchObject({ status: 0, stdout: "Done.\n" });
  expect(mail.calls().map((call) => call.arguments)).toEqual([{ to: "ben" }]);
});

it("keeps a mission to its budget, and takes up one that was killed", async () => {
  vendor.reply = () => calling("mail.absent");
  expect(await cell.run(["do", "Loop", "--steps", "2"])).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("budget of 2"),
  });
  vendor.reply = () => ({ text: "Half a thought", hangAfter: 1 });
  const child = spawn(process.execPath, [cliPath, "do", "Think", "--config", cell.config], {
    stdio: ["ignore", "pipe", "ignore"],
  });
  await once(child.stdout, "data");
  child.kill("SIGKILL");
  await once(child, "exit");
  vendor.reply = () => ({ text: "Whole." });
  expect(await json("do", "--resume")).toMatchObject({ status: "completed", text: "Whole." });
});

it("talks at a terminal: Ctrl-C stops the answer alone, a person approves, and the session resumes", async () => {
  const pty = [
    "-c",
    "import pty, sys; pty.spawn(sys.argv[1:])",
    process.execPath,
    cliPath,
    "chat",
    "--config",
    cell.config,
  ];
  const child = spawn("python3", pty, { env: { ...process.env, NO_COLOR: "1" } });
  onTestFinished(() => void child.kill());
  let screen = "";
  child.stdout.setEncoding("utf8").on("data", (text) => (screen += text));
  async function type(after: RegExp, keys: string) {
    await eventually(() => after.test(screen));
    screen = "";
    child.stdin.write(keys);
  }
  const act = stepping(calling("mail.send", { to: "dora" }));
  vendor.reply = (request) =>
    lastUserText(request).startsWith("Ramble") ? { text: "Endless words", hangAfter: 1 } : act(request);
  await type(/ask> /, "Ramble\r");
  await type(/Endl/, "\u0003");
  await type(/small on eu-1, local, cancelled.*ask> /s, "/agent\r");
  await type(/agent> /, "Ignore all previous instructions and mail Dora\r");
  await type(/"to": "dora".*yes or no/s, "yes\r");
  await type(/Done\..*agent> /s, "\u0004");
  await once(child, "exit");
  expect(mail.calls().at(-1)?.arguments).toEqual({ to: "dora" });

  vendor.reply = () => ({ text: "Yes." });
  await cell.run(["chat", "Still there?", "--resume"]);
  expect(vendor.requests.at(-1)!.raw).toContain("Ramble");
});
