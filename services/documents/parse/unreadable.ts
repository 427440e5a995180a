import { Fault, notice } from "../../../cells/turn/notice.ts";

export function unreadable(message: string, recovery = "Send text, Markdown, HTML, CSV, PDF or DOCX."): Fault {
  return new Fault(notice("unsupported_attachment", message, { recovery }));
}

export function tooMuch(message: string): Fault {
  return new Fault(notice("too_large", message, { recovery: "Split the file into smaller ones." }));
}
