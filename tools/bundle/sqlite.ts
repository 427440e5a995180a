import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

export type Sqlite = { version: string; optimized: boolean };

/** make records each command, and the last `-O` wins. Without a record, the binary is the publisher's own. */
export function isOptimized(packageFolder: string): boolean {
  const record = join(packageFolder, "build/Release/.deps/Release/obj.target/sqlite3/gen/sqlite3/sqlite3.o.d");
  return (
    !existsSync(record) ||
    readFileSync(record, "utf8")
      .match(/(?<= )-O\w*/g)
      ?.at(-1) !== "-O0"
  );
}

/** Loading it also shows that it was compiled for the Node.js that goes into the archive. */
export function inspectSqlite(checkout: string): Sqlite {
  const Database = createRequire(join(checkout, "package.json"))("better-sqlite3");
  const database = new Database(":memory:");
  const version: string = database.prepare("select sqlite_version()").pluck().get();
  database.close();
  return { version, optimized: isOptimized(join(checkout, "node_modules/better-sqlite3")) };
}
