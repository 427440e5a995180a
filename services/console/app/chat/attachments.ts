import type { Delta } from "./conversation.ts";
import type { Message } from "./message.ts";

const [maxFiles, maxMb] = [16, 11];

const textual = /\.(txt|md|markdown|csv|tsv|json|xml|ya?ml|log|html?|css|[jt]sx?|py|go|rs|java|c|h|sh|sql|toml|ini)$/i;

function kindOf({ name, type }: File): string | undefined {
  if (textual.test(name) || type.startsWith("text/")) return "text";
  return type === "application/pdf" ? "pdf" : ["image", "audio"].find((kind) => type.startsWith(`${kind}/`));
}

/** Why none of these models could be given these files, before anything is sent. */
export function objectionTo(files: File[], models: { accepts: string[] }[]): string | undefined {
  if (files.length > maxFiles || files.reduce((sum, { size }) => sum + size, 0) > maxMb * 2 ** 20)
    return `A message takes ${maxFiles} files, of ${maxMb} MB in all.`;
  for (const file of files) {
    const kind = kindOf(file);
    if (file.size === 0) return `${file.name} is empty.`;
    if (kind !== "text" && !models.some(({ accepts }) => accepts.includes(kind ?? "")))
      return `The chosen model cannot read ${file.name}. ${kind === "image" || kind === "audio" ? "Choose another, or remove it." : "Add it under Documents instead."}`;
  }
  return undefined;
}

export function attachmentOf(file: File): Promise<NonNullable<Delta["attachments"]>[number]> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = (): void =>
      resolve({
        name: file.name,
        mediaType: kindOf(file) === "text" ? "text/plain" : file.type,
        data: String(reader.result).replace(/^.*,/, ""),
      });
    reader.onerror = (): void => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

/** A session keeps a text file, but not the bytes of any other. */
export function attachmentsOf({ parts }: Message): Promise<NonNullable<Delta["attachments"]>> {
  const lost = parts.find((part) => part.type === "attachment");
  if (lost) throw new Error(`Attach ${lost.name} again to repeat this question.`);
  const files = parts.filter((part) => part.type === "file");
  return Promise.all(files.map(({ name, text }) => attachmentOf(new File([text], name, { type: "text/plain" }))));
}
