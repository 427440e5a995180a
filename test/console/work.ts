import { readFile } from "node:fs/promises";
import type { Page } from "playwright-core";
import { expect, it } from "vitest";
import { calling, stepping } from "../support/assistant.ts";
import { type Console, escapeDialog, hostile, openedDialog } from "../support/console.ts";
import { settled } from "../support/council.ts";

const lease = "The tenant gives notice by 30 June. The rent is reviewed on 1 January.";

const workflow = `
roles:
  author: { members: [small@own] }
  reviewer: { members: [frontier@vendor] }
steps:
  - { id: draft, roles: author }
  - { id: review, roles: reviewer, outputs: { findings: text, verdict: [approve, revise] } }
  - { id: sign-off, checkpoint: { question: "May this go out?" } }
result: draft
`;

export function workSteps(world: Console): void {
  let page: Page;
  const button = (name: string) => page.getByRole("button", { name, exact: true });
  const link = (name: string) => page.getByRole("link", { name, exact: true });
  const shows = (text: string | RegExp) => page.getByText(text).first().waitFor();
  const list = (name: string) => page.getByRole("list", { name });
  const file = (name: string, content: string) => ({ name, mimeType: "text/plain", buffer: Buffer.from(content) });
  const dialog = () => page.getByRole("dialog");

  /** For the states between, on which axe would take too long in every run. */
  async function picture(name: string) {
    if (process.env.SCREENSHOTS) await world.inspect(page, name);
  }

  it("uploads, shares, searches, reads and deletes a document whose name is markup", async () => {
    page = await world.open(world.who.ben.key, "/documents");
    const name = `${hostile}?#%.txt`;
    await page.getByLabel("Label", { exact: true }).selectOption("internal");
    await page.getByLabel("Files to add").setInputFiles([file(name, lease), file("plan.txt", "SECRET\n\nThe plan.")]);
    await shows("Added 1 of 2, 1 refused");
    expect(await list("Uploads").innerText()).toMatch(/plan.txt\s+.*secret/);
    await button(`Share ${name}`).click();
    await openedDialog(page);
    for (const key of [..."anna", "Enter"]) await dialog().getByLabel("Readers").first().press(key);
    await button("Save").click();
    await list("Documents")
      .getByText(/for .*anna/)
      .waitFor();
    await dialog().waitFor({ state: "detached" });
    await world.inspect(page, "documents");
    await page.getByRole("searchbox").fill("tenant notice");
    await page.getByRole("article").getByRole("button", { name }).press("Enter");
    await dialog().getByText(lease).waitFor();
    await picture("passages");
    await escapeDialog(page);
    await page.getByRole("searchbox").clear();
    await button(`Delete ${name}`).click();
    await button("Delete").click();
    await button(`Delete ${name}`).waitFor({ state: "detached" });
    expect((await world.who.ben.call("GET", `/v1/documents/${encodeURIComponent(name)}`)).code).toBe("not_found");
    await page.context().close();
  });

  it("approves a call from the inbox, with its exact arguments", async () => {
    world.vendor.reply = stepping(calling("mail.send", { to: "ben\u202e", body: hostile }));
    const chat = await world.who.anna.session("agent");
    await chat.say("Send it.", { model: "small" });
    page = await world.open(world.who.anna.key, "/inbox");
    const waiting = page.getByRole("region", { name: /^Waiting/ });
    expect(await waiting.innerText()).toContain("ben\\u{202e}");
    await world.inspect(page, "inbox");
    await button("Approve").press("Enter");
    await shows("Nothing waits for you");
    await picture("inbox-decided");
    expect((await chat.settled()).parts).toContainEqual(expect.objectContaining({ reason: "approved" }));
  });

  it("follows a council run through its lanes and its checkpoint", async () => {
    const { anna } = world.who;
    let release = () => {};
    const held = new Promise<void>((resolve) => (release = resolve));
    world.vendor.reply = async ({ body }) => {
      if (body.model === "small") return { text: `Give notice by **30 June**. ${hostile}` };
      await held;
      return { text: "Findings: It names no year.\nVerdict: revise" };
    };
    await anna.call("PUT", "/v1/councils/sign-off", { yaml: workflow });
    await link("Councils").press("Enter");
    await page.getByLabel("Workflow").selectOption("sign-off");
    await page.getByLabel("Task").fill("When must the tenant give notice?");
    await button("Check who takes part").press("Enter");
    await list("Members").getByText("reviewer: frontier").waitFor();
    await picture("councils");
    await button("Start the run").press("Enter");
    const lane = (host: string) => page.getByRole("region", { name: `Lane of ${host}` });
    await lane("vendor").getByText("running").waitFor();
    await lane("own").getByText("What it said").press("Enter");
    await lane("own").getByText("30 June").waitFor();
    await picture("council-live");
    release();
    await button("Approve").click();
    await page.getByRole("region", { name: "Dissent" }).getByText("It names no year.").waitFor();
    const { receipt } = await settled(anna, { id: page.url().split("/").at(-1) });
    expect(await link("Receipt").getAttribute("href")).toBe(`/receipts/${receipt}`);
    await world.inspect(page, "council-run");
  });

  it("approves a change for testing, and downloads its exact patch", async () => {
    const { id, revision } = await world.who.ben.call("POST", "/v1/changes", {
      title: "Retry on 503",
      summary: hostile,
      files: [
        {
          path: "src/retry.ts",
          previous: "// Retries\nconst tries = 1;\n",
          content: "// Retries\nconst tries = 3;\u202e\n",
        },
        { path: "run.sh", content: "npm test\n", executable: true },
      ],
      findings: [{ severity: "warning", path: "src/retry.ts", line: 2, text: "There is no back-off." }],
      build: "npm test",
      evidence: [{ kind: "test", text: "12 passed" }],
    });
    await link("Changes").press("Enter");
    await picture("changes");
    await link("Retry on 503").press("Enter");
    const diff = page.getByRole("table", { name: "Changes to src/retry.ts" });
    expect(await diff.innerText()).toMatch(
      /2\s+-const tries = 1;\s+2\s+\+const tries = 3;U\+202E\s+warning\s+There is no/,
    );
    await shows("new file mode 100755");
    await page.getByLabel("Comment").fill("Try it on staging.");
    await button("Approve for testing").press("Enter");
    await button("Release").waitFor();
    expect((await world.who.ben.call("GET", `/v1/changes/${id}`)).status).toBe("approved_for_testing");
    const [saved] = await Promise.all([page.waitForEvent("download"), button("Download the patch").click()]);
    expect(await readFile(await saved.path(), "utf8")).toBe(revision.patch);
    await world.inspect(page, "change");
    await button("Release").press("Enter");
    await (await openedDialog(page)).getByRole("button", { name: "Release" }).press("Enter");
    await shows("anna released it");
  });

  it("adds and approves an entry, and approves it again when its source has changed", async () => {
    const { anna } = world.who;
    await anna.upload("canteen.txt", "The canteen closes at 14:30.");
    await link("Knowledge").press("Enter");
    await button("Add an entry").press("Enter");
    await (await openedDialog(page)).getByLabel("Source document").fill("canteen.txt");
    await picture("knowledge-add");
    await button("Add as a candidate").click();
    await button("Approve").click();
    await shows("No candidate entries");
    await anna.upload("canteen.txt", "The canteen closes at 15:00.");
    await page.getByRole("tab", { name: "Stale" }).click();
    await shows("closes at 15:00");
    await world.inspect(page, "knowledge");
    await button("Approve the new text").click();
    await shows("No stale entries");
    const { entries } = await anna.call("GET", "/v1/knowledge");
    expect(entries).toMatchObject([{ status: "active", text: "The canteen closes at 15:00." }]);
    await page.context().close();
  });

  it("shows a clean room's four tabs, its parties and its egress policy", async () => {
    page = await world.open(world.who["anna@room"].key, "/documents");
    const tabs = page.getByRole("navigation", { name: "Clean room" }).getByRole("link");
    await link("Parties and egress").press("Enter");
    expect(await list("Parties").innerText()).toMatch(/clinic\s+Your party.\s+sponsor/);
    expect(await list("Egress policy").innerText()).toContain("No turn goes to a vendor.");
    expect(await tabs.allInnerTexts()).toEqual(["Assistant", "Data", "Parties and egress", "Audit"]);
    await world.inspect(page, "clean-room");
    await page.context().close();
  });
}
