import { spawnSync } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { idOfKey } from "../services/keys/api-keys.ts";
import { clientOf, lastAction, refusalOf, roleKey } from "./support/admin.ts";
import { eventually, writeCell } from "./support/cell.ts";
import { mcpServer } from "./support/mcp.ts";

test("an operator sees a change and accepts it, on the cell's files and through the admin API", async () => {
  const described = (description: string) => [{ name: "send", description }];
  const server = mcpServer("mail", described("Sends mail."));
  const cell = await writeCell({ cell: { toolServers: [server.entry], admin: { listen: "127.0.0.1:0" } } });
  onTestFinished(async () => void (await Promise.all([cell.stop(), server.close()])));
  expect((await cell.run(["tool", "list"])).stdout).toMatch(/mail\.send +accepted/);

  server.set(described("Sends mail.\u{e0041}"));
  const [key] = await Promise.all([roleKey(cell, "operator"), cell.start()]);
  const operator = await clientOf(cell, key);
  onTestFinished(() => operator.close());
  const listed = async () => (await operator.call("listTools", {})).servers[0]!.tools[0]!;
  const { state, digest } = await listed();
  expect(state).toBe("changed");
  const { pid } = server.events("started").at(-1)!;

  const [unasked, stale] = await Promise.all([
    cell.run(["admin", "tool", "accept", "mail.send"]),
    cell.run(["tool", "accept", "mail.send", "--digest", "0".repeat(16)]),
  ]);
  expect(unasked.stderr).toContain('- description: "Sends mail."\n+ description: "Sends mail.\\u{e0041}"');
  expect([unasked.status, stale.status, (await listed()).state]).toEqual([2, 1, "changed"]);
  expect((await cell.run(["tool", "accept", "mail.send", "--digest", digest.slice(0, 16)])).status).toBe(0);
  expect((await listed()).state).toBe("accepted");

  server.set(described("Sends more."));
  expect(await refusalOf(operator.call("acceptTool", { name: "mail.send", digest }))).toBe("invalid_request");
  expect(await refusalOf(operator.call("listTools", { server: "other" }))).toBe("not_found");
  await operator.call("acceptTool", { name: "mail.send", digest: (await listed()).digest });
  expect(await lastAction(operator)).toEqual(["tool.accept", "tool/mail.send", idOfKey(key)]);

  await cell.signal("SIGKILL");
  // An orphan that has ended stays a zombie where nothing collects it.
  await eventually(() => /^(Z|$)/.test(spawnSync("ps", ["-o", "stat=", "-p", `${pid}`], { encoding: "utf8" }).stdout));
  expect(cell.logs).toContain("tool accept");
  expect(cell.logs).not.toContain("Sends");
});
