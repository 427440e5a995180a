// Run before the tests, so that no worker waits for another's download.
import { testModel, testModelRefs } from "./models.ts";

for (const which of Object.keys(testModelRefs)) await testModel(which as keyof typeof testModelRefs);
