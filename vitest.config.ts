import { defineConfig } from "vitest/config";

const shared = { setupFiles: ["test/support/seed.ts"], testTimeout: 120_000, hookTimeout: 400_000 };

/** A model takes every core, and two at once slow each other far more than twofold. */
const withModels = [
  "test/{admin,cell,dialects-local,fabric,faults,model-commands,models-agreement,relay,tool-calls,up}.test.ts",
  "test/{inference*,*-model}.test.ts",
];

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          ...shared,
          name: "parallel",
          include: ["{cells,services,test,tools}/**/*.test.ts"],
          exclude: withModels,
          // Much of their time goes in waiting for leases and servers.
          maxWorkers: 3,
          sequence: { groupOrder: 1 },
        },
      },
      { test: { ...shared, name: "models", include: withModels, maxWorkers: 1, sequence: { groupOrder: 2 } } },
    ],
  },
});
