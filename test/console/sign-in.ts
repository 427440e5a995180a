import { expect, it } from "vitest";
import type { Console } from "../support/console.ts";

export function signInSteps(world: Console): void {
  it("signs a group's member in through the provider by keyboard, and out again", async () => {
    const page = await world.open();
    const organisation = page.getByRole("link", { name: "Sign in with your organisation" });
    await organisation.waitFor();
    await world.inspect(page, "sign-in");
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await page.getByLabel("User").fill("gus");
    await page.keyboard.press("Enter");
    await page.getByText("gus on eu-1").waitFor();
    expect(await page.getByLabel("Workspace").getByRole("option").allInnerTexts()).toEqual(["plain"]);
    await page.getByLabel("Message", { exact: true }).waitFor();
    await page.getByRole("button", { name: "Account" }).press("Enter");
    await page.getByRole("menuitem", { name: "Sign out gus" }).press("Enter");
    await organisation.waitFor();
    await page.close();
  });

  it("takes a link once, and switches between its holder's workspaces", async () => {
    const link = /http\S+/.exec((await world.cell.run(["console"])).stdout)![0];
    const page = await world.open();
    await page.getByLabel("API key").waitFor();
    await page.goto(link);
    await page.getByLabel("Workspace").selectOption("room");
    await page
      .getByRole("link", { name: /parties/i })
      .first()
      .waitFor();
    const second = await world.open(undefined, link);
    expect([page.url(), await second.getByRole("alert").innerText()]).toEqual([
      expect.not.stringContaining("#"),
      expect.stringMatching(/link/),
    ]);
    await Promise.all([page.close(), second.close()]);
  });

  it("forgets what it showed once its sign-in has ended", async () => {
    const page = await world.open(world.who.ben.key, "/inbox");
    await page.getByRole("heading", { name: "Inbox" }).waitFor();
    await page.evaluate("window.remembered = true");
    await page.context().clearCookies();
    await page.getByRole("link", { name: "Documents", exact: true }).click();
    await page.getByLabel("API key").waitFor();
    expect(await page.evaluate("window.remembered")).toBeUndefined();
    await page.close();
  });
}
