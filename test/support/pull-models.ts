// Run before the tests, so that no worker waits for another's download. Converting takes a core for each model.
import { fork } from "node:child_process";
import { fileURLToPath } from "node:url";
import { testModel, testModelRefs } from "./models.ts";

const which = process.argv[2] as keyof typeof testModelRefs | undefined;
if (which) await testModel(which);
else
  for (const each of Object.keys(testModelRefs))
    fork(fileURLToPath(import.meta.url), [each]).on("exit", (status) => {
      if (status !== 0) process.exitCode = 1;
    });
