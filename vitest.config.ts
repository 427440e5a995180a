import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

const shared = {
  setupFiles: ["test/support/seed.ts", "test/support/environment.ts"],
  testTimeout: 120_000,
  hookTimeout: 400_000,
  expect: { poll: { timeout: 30_000 } },
};

/** A command or a cell lives for seconds here, too short for optimising its code or growing its heap in steps to pay. */
const shortLived = "--no-opt --liftoff-only --min-semi-space-size=16 --initial-old-space-size=128 --no-memory-reducer";

/** Much of a test's time goes in waiting for leases and servers. Sharing a process loads each module once. */
const together = {
  ...shared,
  maxWorkers: 4,
  isolate: false,
  sequence: { groupOrder: 1 },
  env: { CLOISTER_TEST_THREADS: "1", CLOISTER_TEST_NODE_FLAGS: shortLived },
};

/** Their models take every core, as a user's do, and beside other work such threads spin. */
const alone = ["test/{inference,up}.test.ts"];

/** They start first, so that none is left to run by itself at the end. */
const slow =
  /[\\/](fabric(-trust|-faults|-simulation)?|runs|replicas|cell|faults|inference-lifecycle|models-agreement|[\w-]+-model)\.test\.ts$/;

class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId, project }: TestSpecification): number =>
      Number(project.name === "system" && slow.test(moduleId));
    return (await super.sort(files)).sort((one, other) => rank(other) - rank(one));
  }
}

export default defineConfig({
  test: {
    sequence: { sequencer: SlowFirst },
    projects: [
      { test: { ...together, name: "unit", include: ["{cells,services,tools}/**/*.test.ts"] } },
      { test: { ...together, name: "system", include: ["test/**/*.test.ts"], exclude: alone } },
      { test: { ...shared, name: "alone", include: alone, maxWorkers: 1, sequence: { groupOrder: 2 } } },
    ],
  },
});
