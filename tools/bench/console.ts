// What the chat page loads, and how evenly Chromium draws it while an answer streams into a long session.
import { chromium, type Page } from "playwright-core";
import { Person, playedBy } from "../../test/support/assistant.ts";
import { startCell } from "../../test/support/cell.ts";
import { startFakeVendor } from "../../test/support/fake-vendor.ts";
import { findProgram } from "../servers.js";
import { median } from "./measures.ts";

const paragraph = "The **lease** runs for five years, and either side may give `notice` before the end of June.\n\n";
const section = `## Terms\n\n${paragraph.repeat(3)}| What | When |\n|---|---|\n| Notice | 30 June |\n\n- One\n- Two\n\n`;

const recordFrames = `{
  const log = document.querySelector("[role=log]");
  window.frames_ = [];
  const next = (at) => { if (log.ariaBusy === "true") frames_.push(at); requestAnimationFrame(next); };
  requestAnimationFrame(next);
}`;
const scriptBytes =
  "performance.getEntriesByType('resource').filter(({ name }) => name.endsWith('.js')).reduce((sum, each) => sum + each.encodedBodySize, 0)";

async function framesOfOneAnswer(page: Page): Promise<object> {
  const shown = await page.locator("article").count();
  await page.locator("textarea[aria-label=Message]").fill("Go on.");
  await page.evaluate("frames_.length = 0");
  await page.keyboard.press("Enter");
  for (const busy of [true, false]) await page.locator(`[role=log][aria-busy=${busy}]`).waitFor();
  const times = await page.evaluate<number[]>("frames_");
  const gaps = times
    .slice(1)
    .map((at, index) => at - (times[index] as number))
    .sort((one, other) => one - other);
  const [medianMs, p95Ms, worstMs] = [median(gaps), gaps[Math.floor(0.95 * gaps.length)], gaps.at(-1)].map((ms) =>
    Math.round(ms ?? 0),
  );
  return { shown, frames: gaps.length, medianMs, p95Ms, worstMs };
}

export async function run(): Promise<void> {
  const vendor = await startFakeVendor();
  const cell = await startCell({ cell: playedBy(vendor) });
  const browser = await chromium.launch({ executablePath: findProgram("chromium") as string, args: ["--disable-gpu"] });
  try {
    const page = await browser.newPage({ baseURL: cell.url, viewport: { width: 1440, height: 900 } });
    await page.request.post("/auth/key", {
      data: { key: cell.key },
      headers: { "x-cloister-csrf": "1", origin: cell.url },
    });
    for (const messages of [2, 1000]) {
      vendor.reply = (): { text: string; chunkChars: number } => ({ text: paragraph, chunkChars: 100 });
      const chat = await new Person(cell, cell.key).session("ask", { model: "small" });
      for (let turn = 0; turn < messages / 2; turn++) await chat.send({ text: `Question ${turn}` });
      vendor.reply = (): { text: string; chunkMs: number } => ({ text: section.repeat(10), chunkMs: 10 });
      await page.goto(`/chat/${chat.id}`);
      await page.locator("article").first().waitFor();
      await page.evaluate(recordFrames);
      const report = async (): Promise<void> =>
        console.log(
          JSON.stringify({
            messages,
            ...(await framesOfOneAnswer(page)),
            scriptBytes: await page.evaluate(scriptBytes),
          }),
        );
      await report();
      if (messages === 2) continue;
      for (
        let shown = await page.locator("article").count();
        shown < messages;
        shown = await page.locator("article").count()
      ) {
        await page.getByText("Show earlier messages").click();
        await page.locator("article").nth(shown).waitFor();
      }
      await report();
    }
  } finally {
    await Promise.all([browser.close(), cell.stop(), vendor.close()]);
  }
}
