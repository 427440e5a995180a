// `npm run bundle`: the offline archive of a built checkout. It only reads the checkout.
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { Command, Option } from "commander";
import { UsageError } from "../../services/config/usage-error.ts";
import { version } from "../../services/config/version.ts";
import { writeArchive, writeChecksums } from "./archive.ts";
import { stageModels } from "./models.ts";
import { portableNode } from "./node-binary.ts";
import { type Engine, engines, externalPackages } from "./packages.ts";
import { sbomOf } from "./sbom.ts";
import { inspectSqlite } from "./sqlite.ts";
import { copyTree, stageManual, stageProgram } from "./stage.ts";

type Options = {
  engine: Engine;
  model?: string[];
  modelKey?: string;
  out: string;
  level: string;
  programOnly?: boolean;
  allowUnoptimized?: boolean;
};

const checkout = fileURLToPath(new URL("../..", import.meta.url));

async function stage(folder: string, options: Options): Promise<void> {
  const sqlite = inspectSqlite(checkout);
  if (!sqlite.optimized) {
    const problem = "SQLite was compiled with -O0, which is slow.";
    if (!options.allowUnoptimized)
      throw new UsageError(
        `${problem} Run \`npm rebuild better-sqlite3\` without CFLAGS, or pass --allow-unoptimized.`,
      );
    console.error(`${problem} The SBOM says so.`);
  }
  const models = await stageModels(options.model ?? [], options.modelKey, folder);
  const packages = externalPackages(checkout, options.engine);
  const node = portableNode();
  if (!node)
    console.error(
      `This Node.js needs other files or lacks its licence, so it is left out. The target needs Node.js ${Number.parseInt(process.versions.node, 10)}.`,
    );
  stageProgram(checkout, folder, packages, node);
  const sbom = sbomOf(checkout, { packages, withNode: node !== undefined, sqlite, models });
  writeFileSync(join(folder, "sbom.cdx.json"), `${JSON.stringify(sbom, null, 2)}\n`);
}

async function bundle(options: Options): Promise<string> {
  if (process.platform !== "linux") throw new UsageError("The archive is for Linux, and is built there.");
  const out = resolve(options.out);
  const name = `cloister-${version}-linux-${process.arch}-${options.engine}`;
  const result = join(out, options.programOnly ? "cloister" : `${name}.tar.gz`);
  if (options.programOnly && existsSync(result)) throw new UsageError(`${result} exists already.`);
  process.umask(0o022);
  mkdirSync(out, { recursive: true });
  const work = mkdtempSync(join(out, ".bundle-"));
  const folder = join(work, name);
  try {
    await stage(folder, options);
    if (options.programOnly) renameSync(folder, result);
    else {
      stageManual(checkout, folder);
      copyTree(join(checkout, "tools/bundle/install.sh"), join(folder, "install.sh"));
      await writeChecksums(folder);
      await writeArchive(folder, result, Number(options.level));
    }
    return result;
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
}

const options = new Command("npm run bundle --")
  .description("Pack Cloister for a machine with no network, and print the archive's path")
  .addOption(new Option("--engine <kind>", "what runs local models").choices(engines).default("cpu"))
  .option("--model <folder...>", "signed model bundles to carry")
  .option("--model-key <file>", "the public key that signed them")
  .option("--out <folder>", "where the archive goes", "release")
  .addOption(new Option("--level <n>", "gzip's effort").choices([..."0123456789"]).default("6"))
  .option("--program-only", "write only the program and its SBOM, unpacked, to OUT/cloister, as the image holds them")
  .option("--allow-unoptimized", "accept a SQLite that was compiled with -O0")
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .parse()
  .opts<Options>();

await bundle(options).then(console.log, (error: Error) => {
  console.error(error.message);
  process.exitCode = error instanceof UsageError ? 2 : 1;
});
