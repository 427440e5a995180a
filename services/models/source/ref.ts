import { existsSync, statSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { UsageError } from "../../config/usage-error.ts";

/** `wanted` is a quantisation, or the name of a GGUF file. */
export type HubRef = { kind: "hub"; repo: string; revision: string; wanted: string | undefined };
export type LocalRef = { kind: "local"; folder: string; name: string; wanted: string | undefined };
export type Ref = HubRef | LocalRef;

const maxRefLength = 4096;
const hubRef = /^hf:(?<repo>\w[\w.-]{0,95}\/\w[\w.-]{0,95})(@(?<revision>\w[\w./-]*))?(:(?<wanted>[^:]+))?$/;

export function parseRef(text: string): Ref {
  if (text.length > maxRefLength) throw new UsageError(`A model reference has at most ${maxRefLength} characters.`);
  const { repo, revision = "main", wanted } = hubRef.exec(text)?.groups ?? {};
  if (repo) return { kind: "hub", repo, revision, wanted };
  if (existsSync(text)) {
    const path = resolve(text);
    return statSync(path).isDirectory()
      ? { kind: "local", folder: path, name: basename(path), wanted: undefined }
      : { kind: "local", folder: dirname(path), name: basename(path), wanted: ggufName(path) };
  }
  const [, folder, quantization] = /^(.+):(\w+)$/.exec(text) ?? [];
  if (folder && statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
    return { kind: "local", folder: resolve(folder), name: basename(resolve(folder)), wanted: quantization };
  }
  throw new UsageError(`${JSON.stringify(text)} is neither hf:owner/repo[:quant] nor a file or folder that exists.`);
}

function ggufName(path: string): string {
  if (/\.gguf$/i.test(path)) return basename(path);
  throw new UsageError(`${path} is not named *.gguf. To convert safetensors, give the folder that holds them.`);
}
