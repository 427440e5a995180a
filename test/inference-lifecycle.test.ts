import { spawn } from "node:child_process";
import { once } from "node:events";
import { cp, mkdtemp, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { build } from "esbuild";
import { describe, expect, it, onTestFinished } from "vitest";
import { answer, asking, caller, collect, occupy, openModels } from "./support/inference.ts";
import { modelThreads, testModel } from "./support/models.ts";

const tiny = { of: "tiny", contextTokens: 512, sequences: 2 } as const;
const patiently = { timeout: 60_000 };
const hello = asking("Hello", { maxTokens: 2 });
const unavailable = (text = "") => ({ notice: { code: "model_unavailable", message: expect.stringContaining(text) } });

async function open(...settings: Parameters<typeof openModels>) {
  const cell = await openModels(...settings);
  onTestFinished(() => cell.local.close());
  return cell;
}

async function scratch() {
  const folder = await mkdtemp(join(tmpdir(), "cloister-inference-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  return folder;
}

/** An orphan that nobody has reaped has ended too. */
async function alive(pid: number) {
  try {
    process.kill(pid, 0);
  } catch {
    return false;
  }
  return !/\) Z /.test(await readFile(`/proc/${pid}/stat`, "utf8").catch(() => ""));
}

/** A cell of one model, in its own process group. It prints a line on loading, and one for each Ctrl-C. */
async function spawnCell({ withPackages }: { withPackages: boolean }) {
  const root = await scratch();
  for (const path of ["dist", "package.json"]) await cp(path, join(root, path), { recursive: true });
  if (withPackages) await symlink(resolve("node_modules"), join(root, "node_modules"));
  const entryPoints = ["services/inference/local-models.ts"];
  await build({ entryPoints, outdir: root, bundle: true, format: "esm", platform: "node" });
  const script = `
    import { LocalModels } from "./local-models.js";
    const bundle = { ...${JSON.stringify((await testModel("embedder")).bundle)}, verifyFiles: async () => {} };
    const local = new LocalModels({ idleUnloadSeconds: 0, maxQueued: 1, threads: ${modelThreads} }, [{ name: "m", bundle, device: "cpu" }],
      new Proxy({}, { get: () => () => {} }));
    const call = { workspace: "w", principal: "p", signal: new AbortController().signal };
    const report = () => local.model("m").embed({ inputs: ["a"] }, call)
      .then(() => local.status()[0], (fault) => fault.notice).then((line) => console.log(JSON.stringify(line)));
    process.on("SIGINT", report);
    await report();`;
  const cell = spawn(process.execPath, ["--input-type=module", "-e", script], {
    cwd: root,
    detached: true,
    env: { ...process.env, VENDOR_KEY: "sk-secret" },
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => void cell.kill("SIGKILL"));
  const lines = createInterface(cell.stdout);
  return { cell, next: async () => JSON.parse((await once(lines, "line"))[0]) };
}

describe("supervision", () => {
  it("gives a notice for a native abort or kill -9, and answers the next turn", async () => {
    const { local, status, observed } = await open({ tiny });
    for (const signal of ["SIGABRT", "SIGKILL"]) {
      const { rest } = await occupy(local.model("tiny"));
      process.kill(status("tiny").pid!, signal);
      const next = answer(local.model("tiny"), hello);
      await expect(collect(rest)).rejects.toMatchObject(unavailable("stopped"));
      expect((await next).usage.outputTokens).toBe(2);
    }
    expect(observed.filter((line) => line === "tiny unloaded: crash")).toHaveLength(2);
  });

  it("keeps the process through Ctrl-C, gives it no secrets, and ends it with the cell", async () => {
    const { cell, next } = await spawnCell({ withPackages: true });
    const { pid } = await next();
    expect(await readFile(`/proc/${pid}/environ`, "utf8").catch(() => "")).not.toContain("sk-secret");
    process.kill(pid, "SIGTERM");
    process.kill(-cell.pid!, "SIGINT");
    expect(await next()).toMatchObject({ state: "loaded", pid });
    cell.kill("SIGKILL");
    await expect.poll(() => alive(pid), patiently).toBe(false);
  });

  it("says so when node-llama-cpp is not installed", async () => {
    expect(await (await spawnCell({ withPackages: false })).next()).toMatchObject(unavailable("node-llama-cpp").notice);
  });

  it("refuses what runs and what waits when it is closed", async () => {
    const { local, status, observed } = await open({ tiny: { ...tiny, sequences: 1 } }, { maxQueued: 1 });
    const { rest } = await occupy(local.model("tiny"));
    const waiting = answer(local.model("tiny"), hello).catch((fault) => fault);
    await expect(answer(local.model("tiny"), hello)).rejects.toMatchObject({ notice: { code: "overloaded" } });
    const { pid, running } = status("tiny");
    expect([running, status("tiny").waiting]).toEqual([1, 1]);
    await local.close();
    await expect(collect(rest)).rejects.toMatchObject(unavailable());
    expect(await waiting).toMatchObject(unavailable("shutting down"));
    expect([await alive(pid!), observed.at(-1)]).toEqual([false, "tiny unloaded: shutdown"]);
  });
});

describe("loading", () => {
  it("unloads an idle model, and checks its files again before the next load", async () => {
    const { bundle } = await testModel("embedder");
    let altered = false;
    const verifyFiles = () => (altered ? Promise.reject(new Error("model.gguf differs.")) : bundle.verifyFiles());
    const { local, observed } = await open(
      { mini: { of: "embedder", bundle: { ...bundle, verifyFiles } } },
      { idleUnloadSeconds: 0.05 },
    );
    await local.load("mini");
    await expect.poll(() => observed, patiently).toEqual(["mini loaded", "mini unloaded: idle"]);
    altered = true;
    await expect(local.load("mini")).rejects.toMatchObject(unavailable("model.gguf differs"));
  });

  it("says why a model cannot be loaded", async () => {
    const { bundle } = await testModel("embedder");
    const folder = await scratch();
    const weightsPath = join(folder, "cut.gguf");
    await writeFile(weightsPath, (await readFile(bundle.weightsPath)).subarray(0, 5_000_000));
    const { local } = await open(
      {
        cut: { of: "embedder", bundle: { ...bundle, folder, weightsPath } },
        long: { of: "embedder", contextTokens: 100_000 },
        wide: { of: "embedder", sequences: 4 },
        large: { of: "tiny", contextTokens: 8192, sequences: 8 },
      },
      { memoryBudgetMb: 600 },
    );
    await expect(local.load("cut")).rejects.toMatchObject(unavailable("corrupted or incomplete"));
    await expect(local.load("long")).rejects.toMatchObject(unavailable("trained for 512"));
    await expect(local.load("wide")).rejects.toMatchObject(unavailable("one sequence"));
    await expect(local.load("large")).rejects.toMatchObject(unavailable("the memory budget is 600 MB"));
  });

  it("puts a model that is set to gpu on one, or says that there is none", async () => {
    const { local, status } = await open({ mini: { of: "embedder", device: "gpu" } });
    const outcome = await local.load("mini").then(
      () => status("mini").device,
      (fault) => fault.message,
    );
    expect(outcome).toMatch(/^(cuda|metal|vulkan)$|no CUDA, Metal or Vulkan device was found/);
  });

  it("takes fewer sequences where memory is short, and unloads one model for another once it is idle", async () => {
    const { local, status, observed } = await open({ a: { of: "tiny" }, b: tiny }, { memoryBudgetMb: 850 });
    const { leave } = await occupy(local.model("a"));
    expect(status("a")).toMatchObject({ sequences: 2, contextTokens: 8192 });
    const second = answer(local.model("b"), hello);
    await expect.poll(() => status("b").state).toBe("loading");
    await leave();
    await second;
    expect(observed).toEqual(["a loaded", "a unloaded: memory", "b loaded"]);
  });
});

describe("embeddings", () => {
  it("gives unit vectors that follow meaning, refuses what it cannot honour, and takes turns", async () => {
    const model = (await open({ mini: { of: "embedder" } })).local.model("mini");
    const embed = (inputs: string[], dimensions?: number) => model.embed({ inputs, dimensions }, caller());
    const dot = (a: Float32Array, b: Float32Array) => a.reduce((sum, value, place) => sum + value * b[place]!, 0);
    const texts = ["A cat sleeps.", "Taxes are due.", " ", "Rain.", "A kitten naps.", "A cat sleeps."];
    const { vectors } = await embed(texts, 384);
    const [cat, tax, , , kitten, again] = vectors;
    expect(vectors.map((vector) => dot(vector, vector))).toEqual(texts.map(() => expect.closeTo(1, 4)));
    expect(dot(cat!, kitten!)).toBeGreaterThan(dot(cat!, tax!) + 0.3);
    expect(again).toEqual(cat);
    expect((await embed(["word ".repeat(510)])).inputTokens).toBe(512);

    const refused = (code: string, text: string) => ({ notice: { code, message: expect.stringContaining(text) } });
    for (const words of [511, 2_000_000]) {
      const inputs = [...Array(70).fill("short"), "word ".repeat(words)];
      await expect(embed(inputs)).rejects.toMatchObject(refused("context_length_exceeded", "index 70"));
    }
    await expect(embed(["a"], 128)).rejects.toMatchObject({ notice: { code: "invalid_request", param: "dimensions" } });
    await expect(embed(["a", ""])).rejects.toMatchObject(refused("invalid_request", "index 1"));
    await expect(answer(model, hello)).rejects.toMatchObject({ notice: { code: "invalid_request", param: "model" } });

    const many = embed(Array(100).fill("One of many passages."));
    const one = model.embed({ inputs: ["One question."] }, caller({ principal: "ben" }));
    expect((await Promise.race([many, one])).vectors).toHaveLength(1);
    expect((await many).vectors).toHaveLength(100);
  });
});
