import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cp, mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { stringify } from "yaml";
import { modelThreads, testModel } from "./models.ts";

export const checkout = fileURLToPath(new URL("../..", import.meta.url));
export const cliPath = join(checkout, "dist/services/cli/main.js");

/** Set for tests that run beside others. Benchmarks run the command line as a user does. */
const nodeFlags = process.env.CLOISTER_TEST_NODE_FLAGS?.split(" ") ?? [];

type Settings = Record<string, unknown>;

export type CellSetup = {
  /** From a model's name in cell.yaml to the test model that it is. */
  models?: Record<string, Parameters<typeof testModel>[0]>;
  /** Merged into cell.yaml. An entry of its `models` adds to the model of the same name. */
  cell?: Settings;
  /** Merged into policy.yaml. */
  policy?: Settings;
  env?: NodeJS.ProcessEnv;
};

export const members = [
  { user: "anna", role: "owner", clearance: "secret" },
  { user: "ben", clearance: "internal" },
];

export const legal = {
  id: "legal",
  organization: "acme",
  tier: "sovereign",
  label: "internal",
  residency: ["eu"],
  members,
};

export function cloister(
  args: string[],
  options: { input?: string; env?: NodeJS.ProcessEnv | undefined; program?: string } = {},
) {
  return new Promise<{ status: number; stdout: string; stderr: string }>((resolve) => {
    const env = { ...process.env, ...options.env };
    const child = execFile(
      process.execPath,
      [...nodeFlags, options.program ?? cliPath, ...args],
      { env, maxBuffer: 2 ** 28 },
      (error, stdout, stderr) => resolve({ status: error ? Number(error.code ?? -1) : 0, stdout, stderr }),
    );
    child.stdin?.on("error", () => {}).end(options.input);
  });
}

export async function eventually<Value>(check: () => Value | Promise<Value>): Promise<NonNullable<Value>> {
  for (let tries = 0; tries < 2400; tries++) {
    const value = await check();
    if (value) return value;
    await sleep(25);
  }
  throw new Error(`This never became true: ${check}`);
}

/** A cell's folder, and the built command line serving it as a process of its own. */
export class TestCell {
  readonly folder: string;
  readonly config: string;
  url = "";
  /** Anna's, in the workspace `legal`. */
  key = "";
  logs = "";
  /** The build that serves it and runs its commands. */
  program = cliPath;
  #process: ChildProcess | undefined;
  readonly #env: NodeJS.ProcessEnv | undefined;

  constructor(folder: string, env?: NodeJS.ProcessEnv) {
    this.folder = folder;
    this.config = join(folder, "cell.yaml");
    this.#env = env;
  }

  get pid(): number {
    return this.#process!.pid!;
  }

  run(args: string[], input = "") {
    return cloister([...args, "--config", this.config], { input, env: this.#env, program: this.program });
  }

  async createKey(user: string, workspace = "legal", ...more: string[]) {
    const { status, stdout, stderr } = await this.run([
      "key",
      "create",
      "--user",
      user,
      "--workspace",
      workspace,
      ...more,
    ]);
    if (status !== 0) throw new Error(stderr);
    return stdout.trim();
  }

  writePolicy(policy: Settings = {}) {
    return writeFile(
      join(this.folder, "policy.yaml"),
      stringify({ organizations: [{ id: "acme" }], workspaces: [legal], ...policy }),
    );
  }

  /** `prefix` is a command to run it under, such as `taskset`. */
  async start(prefix: string[] = []) {
    const address = join(this.folder, "data/address");
    await rm(address, { force: true });
    const [command, ...args] = [
      ...prefix,
      process.execPath,
      ...nodeFlags,
      this.program,
      "serve",
      "--config",
      this.config,
    ];
    const child = spawn(command!, args, { env: { ...process.env, ...this.#env }, stdio: ["ignore", "ignore", "pipe"] });
    child.stderr.setEncoding("utf8").on("data", (text) => {
      if (this.logs.length < 2 ** 24) this.logs += text;
    });
    this.#process = child;
    this.url = await eventually(() => {
      if (child.exitCode !== null) throw new Error(`The cell did not start: ${this.logs}`);
      return readFile(address, "utf8").catch(() => "");
    });
  }

  /** Returns the exit status. */
  async signal(signal: NodeJS.Signals) {
    const child = this.#process;
    if (child && child.exitCode === null && child.signalCode === null) {
      child.kill(signal);
      await once(child, "exit");
    }
    return child?.exitCode;
  }

  async stop() {
    await this.signal("SIGTERM");
    await rm(this.folder, { recursive: true, force: true });
  }

  get(path: string, key = this.key) {
    return fetch(this.url + path, { headers: { authorization: `Bearer ${key}` } });
  }

  async json(path: string, key = this.key) {
    return JSON.parse(await (await this.get(path, key)).text());
  }

  post(path: string, body: unknown, headers: Record<string, string> = {}, signal: AbortSignal | null = null) {
    return fetch(this.url + path, {
      method: "POST",
      headers: { authorization: `Bearer ${this.key}`, "content-type": "application/json", ...headers },
      body: typeof body === "string" || body instanceof Uint8Array ? body : JSON.stringify(body),
      signal,
    });
  }
}

export async function writeCell({ models = {}, cell = {}, policy, env }: CellSetup = {}): Promise<TestCell> {
  const made = new TestCell(await mkdtemp(join(tmpdir(), "cloister-")), env);
  await mkdir(join(made.folder, "data/models"), { recursive: true });
  const entries = new Map<unknown, Settings>(((cell.models ?? []) as Settings[]).map((entry) => [entry.name, entry]));
  const modelKeys = new Set<string>();
  for (const [name, which] of Object.entries(models)) {
    const { bundle, publicKeyPem } = await testModel(which);
    await cp(bundle.folder, join(made.folder, "data/models", name), { recursive: true });
    await writeFile(join(made.folder, "publisher.pub"), publicKeyPem);
    modelKeys.add("./publisher.pub");
    entries.set(name, { name, bundle: name, ...entries.get(name) });
  }
  const config = {
    trust: { modelKeys: [...modelKeys] },
    ...cell,
    cell: { id: "eu-1", region: "eu/de", clearance: "secret", tier: "sovereign", ...(cell.cell as Settings) },
    http: { listen: "127.0.0.1:0", ...(cell.http as Settings) },
    ...(modelKeys.size > 0 && { inference: { threads: modelThreads, ...(cell.inference as Settings) } }),
    models: [...entries.values()],
  };
  await writeFile(made.config, stringify(config));
  if (!cell.fabric) await made.writePolicy(policy);
  return made;
}

export async function startCell(setup: CellSetup = {}): Promise<TestCell> {
  const cell = await writeCell(setup);
  [cell.key] = await Promise.all([cell.createKey("anna"), cell.start()]);
  return cell;
}
