import { afterAll } from "vitest";

// Node.js reads these at every start, which doubles it. This process has them, and its children stay on loopback.
delete process.env.NODE_EXTRA_CA_CERTS;

// Test files share a process, so none may leave its variables to the next.
const before = { ...process.env };
afterAll(() => {
  for (const name of Object.keys(process.env)) if (!(name in before)) delete process.env[name];
  Object.assign(process.env, before);
});
