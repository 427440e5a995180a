import { readFile } from "node:fs/promises";
import type { Page } from "playwright-core";
import { expect, it } from "vitest";
import { idOfKey } from "../../services/keys/api-keys.ts";
import { type Console, hostile, openedDialog } from "../support/console.ts";
import { inside } from "../support/fabric.ts";

const fileOf = (name: string, text: string) => ({ name, mimeType: "application/json", buffer: Buffer.from(text) });

export function operateSteps(world: Console): void {
  let page: Page;
  const visit = (name: string) => page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name }).click();
  const press = (name: string | RegExp) => page.getByRole("button", { name, exact: true }).last().click();
  const see = (text: string | RegExp) => page.getByText(text).first().waitFor();
  const confirm = (name: string) => page.getByRole("dialog").getByRole("button", { name, exact: true }).click();

  it("verifies a receipt in the browser, and says what broke in an altered one", async () => {
    world.vendor.reply = () => ({ text: hostile });
    await (await world.who.anna.session()).say("When is the rent due?");
    page = await world.open(world.who.anna.key, "/receipts");
    await page.getByRole("table").waitFor();
    await world.inspect(page, "receipts");
    await page.getByRole("table").getByRole("link").first().click();
    await see("Verified in this browser");
    expect(await page.getByRole("main").textContent()).not.toContain("rent due");
    await page.getByRole("switch", { name: "Disclose the question" }).check();
    await see('The question was: "When is the rent due?"');
    await world.inspect(page, "receipt");

    const [saved] = await Promise.all([page.waitForEvent("download"), press("Download the bundle")]);
    const bundle = await readFile(await saved.path(), "utf8");
    await visit("Receipts");
    await page.getByLabel("Bundle to check").setInputFiles(fileOf("own.json", `\ufeff${bundle}`));
    await see("Verified in this browser");
    await page.getByLabel("Trust file").setInputFiles(fileOf("other.json", JSON.stringify({ root: "A".repeat(43) })));
    await see("It does not verify");
    await press("Use the cell's keys");
    await page.getByLabel("Bundle to check").setInputFiles(fileOf(hostile, bundle.replace("completed", "refused")));
    await see("The statement is not in the signed log");
    await world.inspect(page, "receipt-altered");
  });

  it("lets an organisation's administrator edit its instructions", async () => {
    await visit("Instructions");
    await page.getByLabel("Instructions of acme").fill("Use British spelling.");
    await press("Save");
    await see(/^Saved /);
    await world.inspect(page, "instructions");
    expect((await world.who.anna.call("GET", "/v1/organizations/acme/instructions")).text).toContain("British");
    await press("Reset the instructions");
    await confirm("Reset");
    await see("As the policy has them.");
  });

  it("refuses a member an operator's page, and its API", async () => {
    await page.goto("/keys");
    await see("You may not see this page");
    expect((await world.who.anna.call("POST", "/v1/admin/listKeys", {})).code).toBe("forbidden");
    await page.close();
  });

  it("shows an operator the cells, drains one and resumes it", async () => {
    const key = await inside(world.cell, async ({ get }) =>
      (await get("keys")).create({ user: "olga", role: "operator" }),
    );
    page = await world.open(key, "/fabric");
    await press("Drain eu-1");
    await confirm("Drain");
    await see("draining");
    await press("Resume eu-1");
    await see("serving");
    await world.inspect(page, "fabric");
  });

  it("shows usage against budgets", async () => {
    await visit("Usage");
    await see(/[1-9][\d,]* of 5,000,000 tokens today/);
    await page.getByRole("table", { name: "Usage by workspace" }).getByText("legal").waitFor();
    await world.inspect(page, "usage");
  });

  it("creates a key that works until it is revoked", async () => {
    await visit("Keys");
    await press("New key");
    const dialog = await openedDialog(page);
    await dialog.getByLabel(/^Workspace/).selectOption("legal");
    await dialog.getByLabel("User").fill("ben");
    await dialog.getByLabel("User").press("Enter");
    const key = await dialog.locator("pre").innerText();
    const status = async () => (await world.who.anna.fetch("GET", "/v1/me", undefined, { "x-api-key": key })).status;
    expect(await status()).toBe(200);
    await press("Done");
    await press(`Revoke key ${idOfKey(key)}`);
    await confirm("Revoke");
    await see("revoked");
    await expect.poll(status).toBe(401);
    await world.inspect(page, "keys");
  });

  it("explains a route", async () => {
    await visit("Policy");
    await page.getByLabel("Model", { exact: true }).selectOption("frontier");
    await page.getByLabel("Label").selectOption("secret");
    await page
      .getByRole("region", { name: "Why" })
      .getByRole("status")
      .getByText(/frontier/)
      .first()
      .waitFor();
    await world.inspect(page, "policy");
  });

  it("filters the log, and leads from it to a verified leaf", async () => {
    await visit("Audit log");
    await see("key.revoke");
    await world.inspect(page, "audit");
    await page.getByLabel("Outcome or action").fill("instructions.set");
    await page.getByLabel("Outcome or action").press("Enter");
    await expect.poll(() => page.getByRole("row").count()).toBe(2);
    await page.getByRole("table").getByRole("link").click();
    await see("the cell recorded instructions.set of organization/acme");
    await page.close();
  });
}
