import { execFileSync } from "node:child_process";
import { afterEach, expect, it } from "vitest";
import { eventually, startCell, type TestCell, writeCell } from "./support/cell.ts";
import { modest } from "./support/models.ts";
import { noticeIn, user, verifiedReceipt } from "./support/receipts.ts";

const path = "/v1/chat/completions";
const endless = user("Count from 1 to 900.", { stream: true, max_tokens: 900, logit_bias: { 2: -100 } });
const models = [{ name: "small", ...modest, sequences: 8 }];
let cell: TestCell;

afterEach(() => cell.stop());

const modelPids = () =>
  execFileSync("pgrep", ["-P", String(cell.pid)], { encoding: "utf8" })
    .trim()
    .split("\n")
    .map(Number);

function alive(pid: number) {
  return /^[^Z]/.test(execFileSync("sh", ["-c", `ps -o stat= -p ${pid} || true`], { encoding: "utf8" }).trim());
}

it("loses no completed turn's receipt to kill -9, of the model and then of the cell", async () => {
  cell = await startCell({ models: { small: "tiny" }, cell: { models } });
  const completed: string[] = [];
  const clients = Array.from({ length: 6 }, async (_, client) => {
    for (;;) {
      const response = await cell.post(
        path,
        user(`Hello ${client}`, { max_tokens: 1 + client, stream: client % 2 === 0 }),
      );
      if (/\[DONE\]|"chat.completion"/.test(await response.text()))
        completed.push(response.headers.get("x-cloister-receipt")!);
    }
  }).map((client) => client.catch(() => {}));
  const more = (count: number, from = completed.length) => eventually(() => completed.length >= from + count);

  await more(12);
  const failed = await cell.post(path, endless);
  process.kill(modelPids()[0]!, "SIGKILL");
  expect(await failed.text()).toContain("model_unavailable");

  await more(12);
  const [crashed, [model]] = [await cell.post(path, endless), modelPids()];
  await cell.signal("SIGKILL");
  await Promise.all(clients);
  await eventually(() => !alive(model!));

  await cell.start();
  for (const id of completed) expect(await verifiedReceipt(cell, id)).toMatchObject({ outcome: "completed" });
  expect(await verifiedReceipt(cell, failed)).toMatchObject({ outcome: "failed", notice: "model_unavailable" });
  expect(await verifiedReceipt(cell, crashed)).toMatchObject({ outcome: "crashed" });
});

it("cuts a turn short when the drain runs out, with a notice and a receipt", async () => {
  cell = await startCell({ models: { small: "tiny" }, cell: { models, http: { drainSeconds: 0 } } });
  const response = await cell.post(path, endless);
  const [stream, status] = await Promise.all([response.text(), cell.signal("SIGTERM")]);
  expect([stream.includes("shut down before the turn ended"), status]).toEqual([true, 0]);
  await cell.start();
  expect(await verifiedReceipt(cell, response)).toMatchObject({ outcome: "failed" });
});

it("refuses clearly when it cannot write, and loses nothing", async () => {
  cell = await writeCell({ cell: { logLevel: "warn" } });
  cell.key = await cell.createKey("anna");
  await cell.start(["sh", "-c", 'ulimit -f 1000 && exec "$0" "$@"']);
  const recorded: Response[] = [];
  const refused = await eventually(async () => {
    const response = await cell.post(path, user("Hi"));
    if (response.status === 500) return response;
    recorded.push(response);
    return undefined;
  });
  expect(await noticeIn(refused)).toMatchObject({
    code: "internal",
    message: expect.stringContaining("cannot write its log"),
  });
  expect(refused.headers.has("x-cloister-receipt")).toBe(false);
  expect((await cell.get("/healthz")).status).toBe(200);

  await cell.signal("SIGKILL");
  await cell.start();
  expect(cell.logs).toContain("cannot write the log");
  expect(cell.logs).not.toContain('"info"');
  expect(recorded.length).toBeGreaterThan(0);
  for (const response of recorded) expect(await verifiedReceipt(cell, response)).toMatchObject({ outcome: "refused" });
});
