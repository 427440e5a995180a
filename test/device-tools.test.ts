import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { link, mkdir, readdir, readFile, rename, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { verifyBundle } from "../cells/proof/verify.ts";
import { loadConfig } from "../services/config/load.ts";
import { OpenFolder } from "../services/device/tools/confinement.ts";
import { readText } from "../services/device/tools/files.ts";
import { calling, type Person, partsOf, people, playedBy, rulingsOf, stepping } from "./support/assistant.ts";
import { eventually, legal, type TestCell, writeCell } from "./support/cell.ts";
import { type FakeVendor, startFakeVendor } from "./support/fake-vendor.ts";

let cell: TestCell;
let vendor: FakeVendor;
let who: Record<"anna" | "ben" | "anna@bare", Person>;

const at = (path: string) => join(cell.folder, path);
const script = (name: string, code: string, more: object = {}) => ({
  name,
  program: process.execPath,
  args: ["-e", code],
  label: "internal",
  ...more,
});
const staysUp = "fs.appendFileSync(process.argv[1], process.pid + ' '); setTimeout(() => {}, 60000)";

async function use(tool: string, given: object = {}, by = who.anna, mode = "agent") {
  vendor.reply = stepping(calling(`device_${tool}`, given));
  const message = await (await by.session(mode)).say("Do it.");
  return { ...partsOf(message, "tool_result")[0], label: message.label, receipt: message.receipt };
}

function isAlive(pid: number) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

beforeAll(async () => {
  vendor = await startFakeVendor();
  const device = {
    folders: [
      { name: "logs", path: "logs", label: "internal" },
      { name: "vault", path: "logs/vault", label: "secret" },
      { name: "home", path: ".", label: "internal", writable: true },
      { name: "keys", path: "data/keys", label: "internal" },
    ],
    commands: [
      script("echo", "console.log(process.argv[1], Object.keys(process.env))", {
        accepts: [".{1,20}"],
        effect: "read",
      }),
      script("flood", "setInterval(() => console.log('x '.repeat(9999)))"),
      script("slow", "setTimeout(() => {}, 60000)", { timeoutSeconds: 0.1 }),
      script("stay", staysUp, { accepts: [".+"] }),
    ],
  };
  const workspaces = [
    { ...legal, tools: [{ name: "device.*" }] },
    { ...legal, id: "bare" },
  ];
  const markings = [{ pattern: "TOP SECRET", label: "secret" }];
  cell = await writeCell({
    cell: { ...playedBy(vendor), device },
    policy: { workspaces, markings },
    env: { A_SECRET: "x" },
  });
  const files = {
    "logs/s1.log": "\uFEFFok\r\nERROR overheated\r\n",
    "logs/old/s2.log": "error stuck\n",
    "logs/marked.log": `error hidden\n${"line\n".repeat(3000)}TOP SECRET\n`,
    "logs/vault/plan.txt": "error in the plan",
    "logs/.env": "error outside",
    "elsewhere/s2.log": "error outside",
    "twice.txt": "error outside",
  };
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(at(path)), { recursive: true });
    await writeFile(at(path), text);
  }
  await symlink(at("elsewhere"), at("logs/door"));
  await symlink(at("elsewhere/s2.log"), at("logs/soft"));
  await symlink(at("elsewhere/s2.log"), at("soft"));
  await link(at("twice.txt"), at("logs/hard"));
  execFileSync("mkfifo", [at("logs/pipe")]);
  who = await people(cell, "anna", "ben", "anna@bare");
  await cell.start();
});

afterAll(() => Promise.all([cell.stop(), vendor.close()]));

it("needs a grant, and tells the model of the device without one", async () => {
  expect(await use("list", {}, who["anna@bare"])).toMatchObject({ reason: "not_granted" });
  expect(vendor.requests.at(-1)!.body.messages[0].content).toContain("Models installed on this device: small.");
  expect((await use("status")).text).toMatch(/This device is eu-1.*cores/);
});

describe("files", () => {
  it("lists, reads and searches, and binds what it read", async () => {
    expect((await use("list", { path: "logs" })).text).toBe("logs/marked.log\nlogs/old/\nlogs/s1.log");
    const read = await use("read", { path: "logs/s1.log" });
    expect(read).toMatchObject({ text: "ok\nERROR overheated\n", untrusted: true });
    const [bundle, trust] = await Promise.all(
      [`/v1/receipts/${read.receipt}`, "/v1/trust"].map((path) => who.anna.call("GET", path)),
    );
    expect(verifyBundle(bundle, trust).statement.predicate).toMatchObject({ bound: [{ id: "device.read" }] });
    expect((await use("search", { text: "Error", path: "logs" }, who.ben)).text).toBe(
      "logs/old/s2.log:1: error stuck\nlogs/s1.log:2: ERROR overheated",
    );
  });

  it.each(["vault/plan.txt", "logs/marked.log"])("keeps the label of %s", async (path) => {
    expect(await use("read", { path })).toMatchObject({ label: "secret", text: expect.stringContaining("error") });
    expect((await use("read", { path }, who.ben)).text).toContain("above your clearance");
  });

  it.each([
    ["logs/../elsewhere/s2.log", /dot/],
    ["logs/.env", /dot/],
    ["/elsewhere/s2.log", /must start with/],
    ["logs/door/s2.log", /Links/],
    ["logs/soft", /Links/],
    ["logs/hard", /Links/],
    ["logs/pipe", /neither/],
    ["logs/vault/plan.txt", /another name/],
    ["home/cell.yaml", /cell's own/],
    ["home/policy.yaml", /cell's own/],
    ["home/data/cloister.db", /cell's own/],
    ["keys/any", /cell's own/],
    ["logs/none", /^It failed: no such file or directory.$/],
  ])("does not read %s", async (path, text) => {
    expect(await use("read", { path })).toMatchObject({
      status: "execution_failure",
      text: expect.stringMatching(text),
    });
  });

  it.runIf(process.platform === "linux")("stays in a folder that is swapped for a link meanwhile", async () => {
    const config = await loadConfig(cell.config);
    const text = await OpenFolder.at(config, { folder: config.device!.folders[0]!, names: ["old"] }, async (open) => {
      await rename(at("logs/old"), at("logs/older"));
      await symlink(at("elsewhere"), at("logs/old"));
      return readText(open, "s2.log");
    });
    expect(text).toBe("error stuck\n");
  });

  it("writes only where it may, and leaves no draft", async () => {
    for (const text of ["first", "second"]) await use("write", { path: "home/report.md", text });
    expect(await readFile(at("report.md"), "utf8")).toBe("second");
    expect(await use("write", { path: "logs/s1.log", text: "x" })).toMatchObject({ reason: "invalid_arguments" });
    for (const path of ["home/cell.yaml", "home/data/new", "home/logs/new", "home/soft"])
      expect(await use("write", { path, text: "x" })).toMatchObject({ status: "execution_failure", changed: false });
    expect((await readdir(cell.folder)).filter((name) => name.startsWith("."))).toEqual([]);
  });

  it.each([
    ["logs/s1.log", true],
    ["vault/plan.txt", false],
  ])("after reading %s, waits for a person, and never writes to a lower label", async (path, written) => {
    const file = `after-${written}.md`;
    vendor.reply = stepping(
      calling("device_read", { path }),
      calling("device_write", { path: `home/${file}`, text: "x" }),
    );
    const chat = await who.anna.session("agent");
    expect([(await chat.say("Report.")).status, existsSync(at(file))]).toEqual(["waiting", false]);
    expect(rulingsOf(await chat.decide({ approve: true })).at(-1)).toBe("NET_POSITIVE approved");
    expect(existsSync(at(file))).toBe(written);
  });
});

describe("commands", () => {
  it("passes arguments as text, with none of the cell's environment", async () => {
    const { text } = await use("run", { command: "echo", arguments: ["$(id); *"] }, who.anna, "ask");
    expect(text).toMatch(/^\$\(id\); \* .*PATH/s);
    expect(text).not.toContain("A_SECRET");
  });

  it("takes a command for a consequence unless it says otherwise", async () => {
    expect(await use("run", { command: "slow" }, who.anna, "ask")).toMatchObject({ reason: "mode" });
  });

  it.each([[[]], [["--version"]], [["a", "b"]], [["x".repeat(21)]]])("refuses the arguments %j", async (given) => {
    expect(await use("run", { command: "echo", arguments: given })).toMatchObject({ reason: "invalid_arguments" });
  });

  it.each([
    ["slow", /took more than/],
    ["flood", /printed more than/],
  ])("stops %s at its limit", async (command, why) => {
    expect(await use("run", { command })).toMatchObject({ changed: true, text: expect.stringMatching(why) });
  });

  async function begin(file: string) {
    vendor.reply = stepping(calling("device_run", { command: "stay", arguments: [at(file)] }));
    const chat = await who.anna.session("agent");
    const said = chat.say("Run it.").catch(() => {});
    return { chat, said, pid: Number(await eventually(() => readFile(at(file), "utf8").catch(() => ""))) };
  }

  it("kills a command when its turn is cancelled", async () => {
    const { chat, said, pid } = await begin("cancelled");
    await who.anna.call("POST", `${chat.path}/cancel`, {});
    await said;
    expect(isAlive(pid)).toBe(false);
  });

  it("asks a person about a command that a crash cut off, and does not run it again", async () => {
    const { chat, pid } = await begin("crashed");
    await cell.signal("SIGKILL");
    process.kill(pid);
    await cell.start();
    expect((await chat.settled()).status).toBe("waiting");
    expect(await who.anna.pending()).toMatchObject([{ tool: "device.run", kind: "choose" }]);
    expect(await readFile(at("crashed"), "utf8")).toBe(`${pid} `);
  });
});
