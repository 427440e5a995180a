import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { cellSchema } from "../services/config/cell-schema.ts";
import { checkout, cliPath } from "./support/cell.ts";

const read = (path: string) => readFileSync(join(checkout, path), "utf8");
const unit = read("deploy/systemd/cloister.service");

it.each([[[]], [["gpu.conf", "sovereign.conf"]]])(
  "has a unit that systemd accepts and rates as safe, with %j",
  (dropIns) => {
    const folder = mkdtempSync(join(tmpdir(), "cloister-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const file = join(folder, "cloister.service");
    writeFileSync(file, unit.replace("/usr/local/bin/cloister", `"${cliPath}"`));
    for (const name of dropIns) cpSync(join(checkout, "deploy/systemd", name), join(`${file}.d`, name));
    const analyze = (...args: string[]) => spawnSync("systemd-analyze", [...args, file], { encoding: "utf8" });
    expect(analyze("verify", "--recursive-errors=no")).toMatchObject({
      status: 0,
      stderr: expect.not.stringContaining("cloister"),
    });
    expect(analyze("security", "--offline=true", "--threshold=20")).toMatchObject({ status: 0 });
  },
);

it("gives the cell longer to stop than it drains", () => {
  const { drainSeconds } = cellSchema.parse({ cell: { id: "a" } }).http;
  expect(Number(unit.match(/^TimeoutStopSec=(\d+)$/m)![1])).toBeGreaterThan(drainSeconds);
});

it("runs the CPU and CUDA images in the same way", () => {
  const stages = read("deploy/Dockerfile").split(/^FROM .* AS /m);
  const [cpu, cuda] = ["cpu", "cuda"].map((name) => stages.find((stage) => stage.startsWith(`${name}\n`))!.trim());
  expect(cuda!.replaceAll("cuda", "cpu")).toBe(cpu);
  expect(cpu).toMatch(/^USER [1-9]\d*:[1-9]\d*$/m);
});
