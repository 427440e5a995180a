import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { chromium, type Locator, type Page } from "playwright-core";
import { expect } from "vitest";
import { findProgram } from "../../tools/servers.js";
import { people, playedBy } from "./assistant.ts";
import { legal, members, writeCell } from "./cell.ts";
import { type Json, startFakeVendor } from "./fake-vendor.ts";
import { startIdentityProvider } from "./identity.ts";
import { mcpServer } from "./mcp.ts";

const axe = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

export const hostile = '<img src=x onerror="window.hacked=1"><script>window.hacked=1</script>';

const parties = members.map((member, at) => ({ ...member, party: ["clinic", "sponsor"][at] }));

export const consolePolicy = {
  organizations: [{ id: "acme", administrators: [{ user: "anna" }] }],
  workspaces: [
    {
      ...legal,
      tier: "full",
      budget: { tokensPerDay: 5_000_000 },
      tools: [{ name: "mail.send", effect: "send", ask: "always" }],
    },
    {
      ...legal,
      id: "plain",
      members: [...members, { group: "staff", clearance: "internal" }],
      assistant: { answerTokens: 32 },
    },
    { ...legal, id: "room", members: parties, cleanRoom: { parties: ["clinic", "sponsor"] } },
  ],
};

/** A dialog moves the focus in a timer, after it is drawn. A key that is pressed meanwhile goes elsewhere. */
async function focusSettled(page: Page): Promise<void> {
  await page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done, 20)))");
}

/** The dialog that is opening, once it can be typed in. */
export async function openedDialog(page: Page): Promise<Locator> {
  await page.locator("[role=dialog]:focus-within").waitFor();
  await focusSettled(page);
  return page.getByRole("dialog");
}

export async function escapeDialog(page: Page): Promise<void> {
  const dialog = await openedDialog(page);
  await page.keyboard.press("Escape");
  await dialog.waitFor({ state: "detached" });
  await focusSettled(page);
}

/** A cell and Chromium. `small` is scripted by `vendor.reply`, as is the vendor's `frontier`; `tiny` is a real model. */
export async function startConsole() {
  const [vendor, mail] = [await startFakeVendor(), mcpServer("mail", [{ name: "send", result: hostile }])];
  const identity = await startIdentityProvider({ gus: ["staff"] });
  const { providers, models } = playedBy(vendor);
  const outside = {
    name: "vendor",
    kind: "openai",
    url: vendor.url,
    apiKeyEnv: "VENDOR_KEY",
    region: "eu",
    clearance: "internal",
  };
  process.env.VENDOR_KEY = "k";
  const listed = [
    ...models,
    { name: "frontier", provider: "vendor" },
    { name: "tiny", sequences: 1, contextTokens: 1024 },
  ];
  const cell = await writeCell({
    models: { tiny: "tiny" },
    cell: {
      cell: { tier: "full" },
      http: { adminKeys: true },
      providers: [...providers, outside],
      models: listed,
      toolServers: [mail.entry],
      oidc: identity.oidc,
    },
    env: identity.env,
    policy: consolePolicy,
  });
  const who = await people(cell, "anna", "ben", "anna@plain", "anna@room");
  const flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"];
  const [browser] = await Promise.all([
    chromium.launch({ executablePath: findProgram("chromium")!, args: flags }),
    cell.start(),
  ]);
  const problems: string[] = [];

  /** A browser of its own, signed in with this key if one is given. */
  async function open(key?: string, path = "/"): Promise<Page> {
    const context = await browser.newContext({
      baseURL: cell.url,
      viewport: { width: 1440, height: 900 },
      reducedMotion: "reduce",
    });
    context.setDefaultTimeout(30_000);
    if (key)
      await context.request.post("/auth/key", { data: { key }, headers: { "x-cloister-csrf": "1", origin: cell.url } });
    const page = await context.newPage();
    const own = (): boolean => page.url().startsWith(cell.url);
    page.on("pageerror", (error) => problems.push(error.message));
    // The browser itself reports each refusal that a test asks for.
    page.on(
      "console",
      (line) => own() && line.type() === "error" && !/status of 40[13]/.test(line.text()) && problems.push(line.text()),
    );
    page.on(
      "request",
      (request) =>
        own() &&
        !request.isNavigationRequest() &&
        new URL(request.url()).origin !== cell.url &&
        problems.push(request.url()),
    );
    await page.goto(path);
    return page;
  }

  /** Fails on an error, a request to another origin, a script that ran, or a serious finding of axe's. */
  async function inspect(page: Page, name: string): Promise<void> {
    async function check(): Promise<void> {
      const { violations, hacked }: Json = await page.evaluate(
        `(async () => { if (!window.axe) { ${axe} }; return { violations: (await window.axe.run({ resultTypes: ["violations"] })).violations, hacked: window.hacked }; })()`,
      );
      const serious = violations.filter(({ impact }: Json) => impact === "serious" || impact === "critical");
      const found = serious.flatMap(({ id, nodes }: Json) =>
        nodes.slice(0, 3).map(({ html, failureSummary }: Json) => `${id}: ${html.slice(0, 200)} ${failureSummary}`),
      );
      expect({ page: name, found, hacked, problems: problems.splice(0) }).toEqual({
        page: name,
        found: [],
        hacked: undefined,
        problems: [],
      });
    }
    const folder = process.env.SCREENSHOTS;
    for (const colorScheme of folder ? (["dark", "light"] as const) : []) {
      await page.emulateMedia({ colorScheme });
      for (const width of [390, 1440]) {
        await page.setViewportSize({ width, height: width === 390 ? 844 : 900 });
        await page.waitForTimeout(150);
        await page.screenshot({ path: join(folder!, `${name}-${colorScheme}-${width}.png`) });
      }
      if (colorScheme === "dark") await check();
    }
    await check();
  }

  const stop = () => Promise.all([browser.close(), cell.stop().then(mail.close), vendor.close(), identity.close()]);
  return { cell, vendor, mail, who, open, inspect, stop };
}

export type Console = Awaited<ReturnType<typeof startConsole>>;
