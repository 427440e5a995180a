import { readFile, stat } from "node:fs/promises";
import { Fault, notice } from "../../../cells/turn/notice.ts";
import type { Listing } from "../../documents/listing.ts";
import { print, printJson, say } from "../output.ts";
import { withDesk } from "./desk.ts";
import type { Options } from "./docs.ts";
import { filesUnder } from "./files.ts";

/** No cell takes a larger body. */
const maxFileMb = 64;

export async function add(paths: string[], options: Options & { label?: string; readers?: string }): Promise<void> {
  const { files, skipped } = await filesUnder(paths);
  const wishes = { label: options.label, readers: options.readers?.split(",").flatMap((name) => name.trim() || []) };
  const added: Listing[] = [];
  const failed: { name: string; code: string; message: string }[] = [];
  if (skipped > 0) say(`Skipping ${counted(skipped, "file")}: not text, Markdown, HTML, CSV, PDF or DOCX, or a link.`);
  if (files.length === 0) throw new Error("There is no file to add.");
  await withDesk(options, async (desk) => {
    for (const [at, { path, name }] of files.entries()) {
      const place = `[${at + 1}/${files.length}] ${name}`;
      try {
        const listing = await desk.put(name, wishes, await bytesOf(path));
        added.push(listing);
        say(`${place}: ${counted(listing.passages, "passage")}, ${listing.label}`);
      } catch (error) {
        if (!(error instanceof Fault) || !concernsOneFile(error)) throw error;
        const { code, message, recovery } = error.notice;
        failed.push({ name, code, message });
        say(`${place}: ${message} ${recovery} (${code})`);
      }
    }
  });
  if (options.json) printJson({ documents: added, failed, skipped });
  else print(`Added ${counted(added.length, "document")}.`);
  if (failed.length > 0) throw new Error(`${counted(failed.length, "file")} could not be added.`);
}

/** Anything else would fail for every file. */
function concernsOneFile({ notice: { code, param } }: Fault): boolean {
  return param === "name" || ["unsupported_attachment", "too_large", "classification_refused"].includes(code);
}

async function bytesOf(path: string): Promise<Buffer> {
  try {
    if ((await stat(path)).size <= maxFileMb * 2 ** 20) return await readFile(path);
  } catch (error) {
    const message = `It cannot be read (${(error as NodeJS.ErrnoException).code}).`;
    throw new Fault(notice("invalid_request", message, { param: "name", recovery: "Check its permissions." }));
  }
  throw new Fault(notice("too_large", `It is larger than ${maxFileMb} MB.`, { recovery: "Split it." }));
}

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
