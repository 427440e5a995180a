import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["{cells,services,test,tools}/**/*.test.ts"],
    setupFiles: ["test/support/seed.ts"],
    // A model takes every core, and two at once slow each other far more than twofold.
    fileParallelism: false,
    testTimeout: 120_000,
    hookTimeout: 400_000,
  },
});
