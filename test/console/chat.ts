import { gzipSync } from "node:zlib";
import type { Page } from "playwright-core";
import { expect, it } from "vitest";
import { calling, stepping } from "../support/assistant.ts";
import { eventually } from "../support/cell.ts";
import { type Console, escapeDialog, hostile } from "../support/console.ts";

const rich = `The lease has **two** deadlines:

| What | When |
|---|---|
| Notice | 30 June |
| Rent review | 1 January |

\`\`\`sh
cloister docs search "notice period"
\`\`\``;

export function chatSteps(world: Console): void {
  let page: Page;
  const answer = () => page.getByRole("article", { name: "Assistant" }).last();
  const ended = () => answer().getByRole("link", { name: "Receipt" }).waitFor();
  async function say(text: string) {
    // Enter sends nothing while a turn runs, and the last words are drawn before it has ended.
    await page.locator("[role=log][aria-busy=false]").waitFor();
    const before = await page.getByRole("article").count();
    const message = page.getByRole("textbox", { name: "Message" });
    await message.fill(text);
    await message.press("Enter");
    await page
      .getByRole("article")
      .nth(before + 1)
      .waitFor();
  }

  it("loads under 300 KB of compressed script", async () => {
    page = await world.open(world.who.anna.key);
    await page.getByText("What would you like to know?").waitFor();
    const urls: string[] = await page.evaluate(
      "performance.getEntriesByType('resource').map(({ name }) => name).filter((name) => name.endsWith('.js'))",
    );
    const sizes = await Promise.all(urls.map(async (url) => gzipSync(await (await fetch(url)).arrayBuffer()).length));
    expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(300_000);
    await world.inspect(page, "chat-empty");
  });

  it("shows Markdown, who answered, and what left the cell under which aliases", async () => {
    world.vendor.reply = () => ({ thinking: "Let me look.", text: rich });
    await page.getByLabel("Model").selectOption("frontier");
    await say("Which deadlines should I tell dora@example.org about?");
    await ended();
    expect(await answer().innerText()).toMatch(/Rent review\s+1 January.*relay.*frontier at vendor, on eu-1/is);
    await world.inspect(page, "chat");
    await answer().getByRole("button", { name: "What left this cell" }).press("Enter");
    await page.getByRole("cell", { name: "dora@example.org" }).waitFor();
    expect(await page.getByRole("dialog").innerText()).toContain("tell <EMAIL_1> about");
    await world.inspect(page, "chat-departures");
    await escapeDialog(page);
    await answer().getByRole("button", { name: "Good answer" }).press("Enter");
    await eventually(async () => (await world.who.anna.call("GET", "/v1/ratings")).ratings.length === 1);
  });

  it("asks for an approval, and keeps markup and remote images as text", async () => {
    world.vendor.reply = stepping(calling("mail.send", { to: "ben", body: hostile }), {
      text: `${hostile}\n\n![chart](http://127.0.0.1:9/leak.png) [go](javascript:alert(1))`,
    });
    await page.getByLabel("Model").selectOption("small");
    await page.getByRole("radio", { name: "Ask" }).press("ArrowLeft");
    await say(`Mail Ben ${hostile}`);
    await page.getByRole("button", { name: "Approve" }).waitFor();
    const before = world.mail.calls().length;
    await world.inspect(page, "chat-approval");
    await page.getByRole("button", { name: "Approve" }).press("Enter");
    await answer().getByText("Image not loaded").waitFor();
    await ended();
    await answer().getByText("allowed").click();
    expect([
      world.mail.calls().length - before,
      await answer().locator("img, script, a[href^=javascript]").count(),
    ]).toEqual([1, 0]);
    await world.inspect(page, "chat-tools");
  });

  it("recovers a turn after a reload in mid-stream, and stops it", async () => {
    world.vendor.reply = () => ({ text: "Half of a thought and more", chunkChars: 17, hangAfter: 1 });
    await say("Think aloud");
    await answer().getByText("Half of a thought").waitFor();
    await page.reload();
    await answer().getByText("Half of a thought").waitFor();
    await expect.poll(() => page.getByLabel("Model").inputValue()).toBe("small");
    await page.getByRole("button", { name: "Stop" }).press("Enter");
    await answer().getByText("stopped").waitFor();
    await page.getByRole("searchbox").fill("no such title");
    await page.getByText("No title has that.").waitFor();
  });

  it("tries again with the model that is chosen now, and with the question's file", async () => {
    const asked: string[] = [];
    world.vendor.reply = ({ body, raw }) => {
      asked.push(`${body.model} ${raw.includes("the very end")}`);
      return { text: "An answer of some length", ...(body.model === "frontier" && { dieAfter: 4 }) };
    };
    await page.getByRole("link", { name: "New session" }).click();
    await page.getByText("What would you like to know?").waitFor();
    await page.getByLabel("Model").selectOption("frontier");
    const buffer = Buffer.from(`${"some words ".repeat(900)} the very end`);
    await page.getByLabel("Files to attach").setInputFiles({ name: "long.txt", mimeType: "text/plain", buffer });
    await say("Is this for dora@example.org?");
    await answer().getByRole("button", { name: "What left this cell" }).click();
    await page.getByRole("cell", { name: "dora@example.org" }).waitFor();
    expect(await page.getByRole("dialog").innerText()).toContain("Is this for <EMAIL_1>?");
    await escapeDialog(page);
    await page.getByLabel("Model").selectOption("small");
    await answer().getByRole("button", { name: "Try again" }).click();
    await answer().getByText("small at own").waitFor();
    expect(asked).toEqual(["frontier true", "small true"]);
  });

  it("checks an attachment against the model before it sends anything", async () => {
    await page
      .getByLabel("Files to attach")
      .setInputFiles({ name: "scan.png", mimeType: "image/png", buffer: Buffer.from("png") });
    await page.getByText("cannot read scan.png").waitFor();
    expect(await page.getByRole("button", { name: "Send" }).isDisabled()).toBe(true);
  });

  it("answers from an upload with the real model, and opens the cited passage", async () => {
    await page.close();
    page = await world.open(world.who["anna@plain"].key, "/documents");
    const buffer = Buffer.from("The rent of the quokka warehouse is 4,200 euros a month.");
    await page.getByLabel("Label", { exact: true }).selectOption("confidential");
    await page.getByLabel("Files to add").setInputFiles({ name: "lease.txt", mimeType: "text/plain", buffer });
    await page.getByText("Added 1 of 1").waitFor();
    await page.getByRole("link", { name: "Chat", exact: true }).press("Enter");
    await page.getByLabel("Model").selectOption("tiny");
    await say("What is the rent of the quokka warehouse?");
    await ended();
    await answer().getByRole("button", { name: "lease.txt" }).press("Enter");
    await expect.poll(() => page.getByRole("dialog").innerText()).toContain("4,200 euros a month");
    expect([await answer().innerText(), await page.getByLabel("Classification").innerText()]).toEqual([
      expect.stringMatching(/4,200.*tiny, on eu-1/s),
      "CONFIDENTIAL",
    ]);
    await world.inspect(page, "chat-citation");
    await page.close();
  });
}
