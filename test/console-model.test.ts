import { afterAll, beforeAll, describe } from "vitest";
import { chatSteps } from "./console/chat.ts";
import { operateSteps } from "./console/operate.ts";
import { signInSteps } from "./console/sign-in.ts";
import { workSteps } from "./console/work.ts";
import { type Console, startConsole } from "./support/console.ts";

// One cell and one browser serve every page's steps, since starting them takes longer than the steps do.
const world = {} as Console;
beforeAll(async () => void Object.assign(world, await startConsole()));
afterAll(() => world.stop());

describe("sign-in", () => signInSteps(world));
describe("chat", () => chatSteps(world));
describe("work", () => workSteps(world));
describe("proof and operate", () => operateSteps(world));
