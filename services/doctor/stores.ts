import { existsSync } from "node:fs";
import type { CellConfig } from "../config/cell-schema.ts";
import { dataFolderOf } from "../config/data-folder.ts";
import { logKeyFiles, readLogKeys } from "../keys/log-key-files.ts";
import { closeRedis, connectRedis, redisUrlOf } from "../replicas/redis.ts";
import { inspectPostgres, inspectSqlite, type StoreFacts } from "../store/inspect.ts";
import { Log } from "../store/log.ts";
import { migrations } from "../store/migrations.ts";
import { postgresPlaceOf } from "../store/postgres-place.ts";
import { readSeal } from "../store/seal.ts";
import type { Reading } from "./clock.ts";
import { fail, ok, type Verdict, warn } from "./finding.ts";

/** `current` says that it can be opened with no migration. */
export async function examineStore(
  config: CellConfig,
  readings: Reading[],
): Promise<{ verdict: Verdict; current: boolean }> {
  const { store: file } = dataFolderOf(config);
  const unmoved = config.store && existsSync(file) && !readSeal(file)?.done;
  if (unmoved || (!config.store && readSeal(file))) {
    const verdict = unmoved
      ? fail(`cell.yaml names PostgreSQL, and the log is still in ${file}.`, "Run `cloister store migrate`.")
      : fail("The log has moved to PostgreSQL.", "Name that store in cell.yaml.");
    return { verdict, current: false };
  }
  const facts = await (config.store ? inspectPostgres(postgresPlaceOf(config.store)) : inspectSqlite(file));
  if (facts.aheadMs !== undefined) readings.push({ of: "PostgreSQL", aheadMs: facts.aheadMs });
  if (facts.log?.lastMs)
    readings.push({ of: "the log's last leaf", aheadMs: facts.log.lastMs - Date.now(), past: true });
  const verdict = judgeStore(config, facts);
  return { verdict, current: verdict.status !== "fail" && facts.migrations.join() === Object.keys(migrations).join() };
}

function judgeStore(config: CellConfig, { name, problem, migrations: done, log }: StoreFacts): Verdict {
  const [{ keys }, { id }] = [dataFolderOf(config), config.cell];
  if (problem) return fail(`${name} ${problem.message}`, problem.fix);
  if (done.some((each) => !(each in migrations)))
    return fail(`A newer Cloister wrote to ${name}.`, "Run that version, or restore a backup from before it.");
  if (!log && existsSync(logKeyFiles(keys).current))
    return warn(
      `${name} holds no log, though ${keys} has a log's key.`,
      "If this cell has served before, find its store or restore a backup: a start would begin a second log.",
    );
  if (!log) return ok(`${name} holds no log yet. The first start makes it.`);
  if (!readLogKeys(keys).some((key) => new Log(id, key).verifierKey === log.verifierKey))
    return fail(
      `No key in ${keys} signs the log ${log.verifierKey.split("+")[0]} as ${id}.`,
      "Correct cell.id, or put back the keys from a backup or another replica.",
    );
  if (done.length < Object.keys(migrations).length)
    return warn(
      `An older Cloister wrote ${name}, and the next start migrates it.`,
      "Take a backup with that version first.",
    );
  return ok(`${name} holds this cell's log, of ${log.size} leaves.`);
}

export async function examineRedis({ store }: CellConfig, readings: Reading[]): Promise<Verdict[]> {
  if (!store) return [];
  const reasons: string[] = [];
  const redis = await connectRedis(redisUrlOf(store.redisEnv, process.env), {
    info: () => {},
    warn: ({ reason }) => reasons.push(reason),
  });
  try {
    if (redis.status !== "ready")
      throw new Error(`Cannot reach the Redis in ${store.redisEnv}: ${reasons[0] ?? "it does not answer"}.`);
    // The counters are scripts, so this also shows that the user may run one.
    const [seconds] = (await redis.eval("return redis.call('time')", 0)) as string[];
    readings.push({ of: "Redis", aheadMs: Number(seconds) * 1000 - Date.now() });
    return [ok(`The Redis in ${store.redisEnv} answers, and runs scripts.`)];
  } finally {
    await closeRedis(redis);
  }
}
