import { statSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { expect, it } from "vitest";
import { StateFiles, sharedMemory } from "./state-files.ts";

function open(folder: string, claimedBytes = 100) {
  const paths: string[] = [];
  const context = {
    async save(_sequence: number, path: string) {
      paths.push(path);
      await writeFile(path, "x".repeat(100));
      return claimedBytes;
    },
    restore: async (_sequence: number, path: string) => (await readFile(path)).length === 100,
  };
  return { paths, files: new StateFiles(context, { folder, budgetBytes: 250, bytesPerToken: 10 }) };
}

it.runIf(process.platform === "linux")("holds states without a name, within the budget", async () => {
  const { files, paths } = open(sharedMemory);
  const [first, second, third] = [await files.save(0, 10), await files.save(0, 10), await files.save(0, 10)];
  expect([await first?.restore(1), third]).toEqual([true, undefined]);
  expect(statSync(paths[0]!)).toMatchObject({ nlink: 0, mode: 0o100600 });
  first?.free();
  expect(files.hasRoom(10)).toBe(true);
  second?.free();
});

it("writes nothing to a disk, and keeps no state that was cut short", async () => {
  for (const folder of [import.meta.dirname, "/no/such/folder"]) {
    const { files, paths } = open(folder);
    expect([await files.save(0, 10), paths]).toEqual([undefined, []]);
  }
  expect(await open(sharedMemory, 101).files.save(0, 10)).toBeUndefined();
});
