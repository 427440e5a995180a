import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join, resolve } from "node:path";
import { parseDocument } from "yaml";
import type { Composition } from "../../compose.ts";
import type { CellConfig } from "../../config/cell-schema.ts";
import { writeJsonSchemas } from "../../config/json-schemas.ts";
import { parseListen } from "../../config/listen.ts";
import { parseConfig } from "../../config/load.ts";
import { readTextFile } from "../../config/text-file.ts";
import { UsageError } from "../../config/usage-error.ts";
import { maxYamlMb } from "../../config/yaml-file.ts";
import { idOfKey } from "../../keys/api-keys.ts";
import { findMember } from "../../keys/members.ts";
import { lockForServing } from "../../serving/lock.ts";
import { makeLink } from "../../signin/sign-ins.ts";
import { homeFolder, rememberCell } from "../home.ts";
import { print, say } from "../output.ts";
import { runCell } from "../serve.ts";
import { defaultModels, firstCell, firstPolicy } from "./defaults.ts";
import { addModel, checkPortFree, writeWhole } from "./prepare.ts";

type Options = { dir?: string; model?: string; embedder?: string; listen?: string };

export async function up(options: Options): Promise<void> {
  if (options.listen !== undefined && !parseListen(options.listen))
    throw new UsageError("--listen takes HOST:PORT, such as 127.0.0.1:8090.");
  const folder = resolve(options.dir ?? homeFolder());
  const file = join(folder, "cell.yaml");
  const written = existsSync(file) ? await readTextFile(file, maxYamlMb) : undefined;
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const lock = lockForServing(parseConfig(file, written ?? firstCell));
  try {
    const config = await prepare(file, written, options);
    await writeJsonSchemas(join(folder, "schemas"));
    const flag = (await rememberCell(file)) ? "" : ` --config ${file}`;
    await runCell(config, (parts, url) => welcome(parts, config.http.publicUrl ?? url, folder, flag));
  } finally {
    lock.close();
  }
}

/** cell.yaml is written last, so a first run that is interrupted goes on where it was. */
async function prepare(file: string, written: string | undefined, options: Options): Promise<CellConfig> {
  const first = written === undefined;
  const document = parseDocument(written ?? firstCell);
  const before = document.toString();
  if (options.listen) document.setIn(["http", "listen"], options.listen);
  const config = parseConfig(file, document.toString());
  await checkPortFree(config.http.listen);

  const model = options.model ?? (first ? defaultModels.chat : undefined);
  const embedder = options.embedder ?? (first ? defaultModels.embedder : "none");
  try {
    if (embedder !== "none") await addModel(document, config, embedder, "embedding");
  } catch (error) {
    // Someone who brings their own chat model may have no way to the hub, and can do without embeddings.
    if (options.embedder || !options.model) throw error;
    say(`Going on without an embedding model. ${(error as Error).message}`);
  }
  if (model) await addModel(document, config, model, "chat");

  if (first && config.policy && !existsSync(config.policy)) await writeWhole(config.policy, firstPolicy);
  if (document.toString() !== before) await writeWhole(file, document.toString());
  return parseConfig(file, document.toString());
}

/** Keys are stored only as hashes, so each start prints a new one. Earlier ones stay valid. */
async function welcome({ get }: Composition, url: string, folder: string, configFlag: string): Promise<void> {
  const cell = await get("cell");
  const chatModel = [...cell.catalog.values()].find(({ listing }) => listing.purpose === "chat");
  if (chatModel?.digest) {
    say(`Loading ${chatModel.listing.name}…`);
    await (await get("localModels")).load(chatModel.listing.name);
  }
  const workspaces = [...cell.policy().workspaces.values()];
  if (!workspaces.some(({ members }) => [...members.values()].some(({ role }) => role === "owner"))) {
    return print(
      `Cloister is running at ${url}. The policy names no owner, so make a key with \`cloister key create\`.`,
    );
  }
  const owner = findMember(cell.policy(), {});
  const key = await (await get("keys")).create(owner);
  const link = await makeLink(await get("store"), url, { user: owner.user, role: "operator" });
  // The cell publishes it later if this fails.
  await (await get("fabric"))?.announceKey(idOfKey(key)).catch(() => {});
  const body = JSON.stringify({ model: "auto", messages: [{ role: "user", content: "Say hello in one sentence." }] });
  const base = url.replace(/\/$/, "");
  // Through npm, the command is not on the PATH.
  const command = process.env.npm_lifecycle_event ? "npx cloister" : "cloister";
  print(`
Cloister is running. Its settings and data are in ${folder}

  Console   ${link}
            (it works once; \`${command} console${configFlag}\` makes another)
  Base URL  ${base}/v1
  API key   ${key}
            (the manual calls it $CLOISTER_KEY)

Try it:

  curl ${base}/v1/chat/completions -H 'Authorization: Bearer ${key}' -H 'Content-Type: application/json' -d '${body}'

Or talk to it with: ${command} chat${configFlag}
Ctrl-C stops it.
`);
}
