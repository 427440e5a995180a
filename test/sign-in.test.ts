import { afterAll, beforeAll, expect, it } from "vitest";
import { requireAdminKeysAllowed } from "../services/admin/over-http.ts";
import { cellSchema } from "../services/config/cell-schema.ts";
import { startCell, type TestCell } from "./support/cell.ts";
import { Visitor } from "./support/visitor.ts";

let cell: TestCell;

beforeAll(async () => {
  cell = await startCell({
    cell: { http: { adminKeys: true } },
    policy: { auditors: [{ user: "audrey" }], organizations: [{ id: "acme", administrators: [{ user: "anna" }] }] },
  });
});
afterAll(() => cell.stop());

async function linked(...options: string[]) {
  const visitor = new Visitor(cell.url);
  const link = (await cell.run(["console", ...options])).stdout;
  return { visitor, link, answer: await visitor.redeem(link) };
}

it("signs the first owner in once by a link, across a restart, until they sign out", async () => {
  const { visitor, link, answer } = await linked();
  expect(answer.headers.get("set-cookie")).toMatch(/HttpOnly; SameSite=Strict/);
  expect(await new Visitor(cell.url).redeem(link)).toMatchObject({ status: 401 });
  await cell.signal("SIGTERM");
  await cell.start();
  visitor.url = cell.url;
  expect(await visitor.json("/v1/me")).toEqual({
    user: "anna",
    cell: "eu-1",
    role: "operator",
    administers: ["acme"],
    workspaces: [{ id: "legal", organization: "acme", role: "owner", clearance: "secret" }],
  });
  expect(await visitor.status("/v1/sessions")).toBe(200);
  expect(await visitor.status("/v1/sessions", undefined, { "x-cloister-workspace": "other" })).toBe(403);
  expect(await visitor.status("/v1/sessions", undefined, { "x-cloister-workspace": "" })).toBe(400);
  expect((await visitor.json("/v1/admin/listCells", {})).cells).toHaveLength(1);
  expect(await visitor.status("/v1/admin/watchCells", {})).toBe(404);
  expect(await visitor.status("/v1/admin/listKeys", { limt: 1 })).toBe(400);

  const [cookie] = [...visitor.cookies];
  await visitor.send("/auth/logout", {});
  expect(visitor.cookies.size).toBe(0);
  visitor.cookies.set(...cookie!);
  expect(await visitor.status("/v1/me")).toBe(401);
});

it("takes a cookie only from the console's own pages, and keeps a member from the admin API", async () => {
  const visitor = new Visitor(cell.url);
  expect(await visitor.status("/auth/key", { key: cell.key }, { "x-cloister-csrf": "" })).toBe(403);
  expect(await visitor.status("/auth/key", { key: cell.key }, { origin: cell.url })).toBe(200);
  const usage = (headers: Record<string, string>) => visitor.status("/v1/usage", undefined, headers);
  expect(await usage({ "sec-fetch-site": "same-origin" })).toBe(200);
  expect(await usage({ "x-cloister-csrf": "" })).toBe(401);
  expect(await usage({ "sec-fetch-site": "same-site" })).toBe(403);
  expect(await usage({ origin: "http://127.0.0.1:1" })).toBe(403);
  expect(await usage({ host: "rebound.example" })).toBe(403);
  expect((await cell.get("/v1/me", [...visitor.cookies.values()][0])).status).toBe(401);
  expect((await visitor.json("/v1/admin/listCells", {})).error.code).toBe("forbidden");
});

it("lets an auditor only read, and ends a sign-in with its key, by command, or by erasure", async () => {
  const [auditor, ben, made] = await Promise.all([
    linked("--user", "audrey"),
    linked("--user", "ben"),
    cell.run(["key", "create", "--role", "operator"]),
  ]);
  expect(await auditor.visitor.status("/v1/admin/listKeys", {})).toBe(200);
  expect(await auditor.visitor.status("/v1/admin/drain", {})).toBe(403);
  expect(await ben.visitor.json("/v1/me")).toMatchObject({ role: null, administers: [] });

  const [operator, key] = [new Visitor(cell.url), made.stdout.trim()];
  expect(await operator.json("/auth/key", { key })).toMatchObject({ role: "operator", workspaces: [] });
  await Promise.all([
    operator.send("/v1/admin/revokeKey", { key }),
    cell.run(["console", "--sign-out", "audrey"]),
    cell.run(["erase", "--user", "ben", "--yes"]),
  ]);
  for (const visitor of [operator, auditor.visitor, ben.visitor]) expect(await visitor.status("/v1/me")).toBe(401);
});

it("serves one page under a fresh nonce, to its own host names", async () => {
  const page = (path: string, more = {}) =>
    new Visitor(cell.url).send(path, undefined, { accept: "text/html", ...more });
  const [first, second] = [await page("/"), await page("/chat/some.id")];
  const nonceOf = ({ headers }: Response) =>
    /style-src 'self' 'nonce-(.+?)'/.exec(headers.get("content-security-policy")!)![1];
  expect(nonceOf(first)).not.toBe(nonceOf(second));
  const html = await second.text();
  expect(html).toContain(nonceOf(second));
  const script = await page(/\/assets\/[^"]+\.js/.exec(html)![0], { "accept-encoding": "br, gzip" });
  expect(Object.fromEntries(script.headers)).toMatchObject({
    "cache-control": expect.stringContaining("immutable"),
    "content-type": expect.stringContaining("javascript"),
    "content-encoding": expect.stringMatching(/br|gzip/),
  });
  expect((await page("/", { host: "rebound.example" })).status).toBe(403);
  for (const path of ["/v1/nothing", "/auth/nothing", "/assets/gone.js", "/assets/..%2f..%2fNOTICES.txt"])
    expect((await page(path)).status).toBe(404);
});

const [local, wide] = [{ listen: "127.0.0.1:1" }, { listen: "0.0.0.0:1" }];
const tls = { cert: "c", key: "k" };

it.each([
  [false, local, undefined],
  [true, local, local],
  [false, wide, local],
  [false, { ...local, publicUrl: "https://ai.example" }, local],
  [true, wide, { ...wide, tls }],
  [false, local, { ...wide, tls: { ...tls, clientCa: "ca" } }],
])("takes admin keys over HTTP: %s, with http %j and admin %j", (allowed, http, admin) => {
  const check = expect(() => requireAdminKeysAllowed(cellSchema.parse({ cell: { id: "a" }, http, admin })));
  (allowed ? check.not : check).toThrow();
});
