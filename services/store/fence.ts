// Keeps a process that is still running from writing to a store that a newer Cloister has migrated under it.
import type Sqlite from "better-sqlite3";
import { type Kysely, sql } from "kysely";

export const newerStore =
  "a newer Cloister has upgraded it. Run that version, or `cloister restore` a backup from before the upgrade";

/** Each connection to PostgreSQL sets it to the last migration that it knows. */
export const versionSetting = "cloister.migration";

/** For the migration's own transaction: it waits for writes that are under way, and later ones meet the triggers. */
export async function fenceOutOlder(db: Kysely<unknown>, last: string): Promise<void> {
  // The log's head comes first, as in every commit.
  const { rows } = await sql<{ name: string }>`
    select tablename as name from pg_tables
    where schemaname = current_schema() and tableowner = current_user and tablename not like 'kysely%'
    order by tablename <> 'log_head', tablename <> 'document_serial', tablename <> 'sessions'`.execute(db);
  if (rows.length === 0) return;
  await sql`set local ${sql.raw(versionSetting)} = ${sql.lit(last)}`.execute(db);
  await sql`
    create or replace function refuse_older() returns trigger language plpgsql
    as $$ begin raise object_not_in_prerequisite_state using message = ${sql.lit(newerStore)}; end $$`.execute(db);
  for (const { name } of rows) {
    await sql`
      create or replace trigger refuse_older before insert or update or delete on ${sql.id(name)} for each statement
      when (nullif(current_setting(${sql.lit(versionSetting)}, true), '') collate "C" < ${sql.lit(last)})
      execute function refuse_older()`.execute(db);
  }
}

/** SQLite's connections have no settings, so each binds itself, with triggers that only it has. */
export function stopWhenNewer(sqlite: Sqlite.Database, last: string): void {
  const listed = "select name from pragma_table_list where type = 'table' and name not like 'sqlite%'";
  const triggers = (sqlite.prepare(listed).pluck().all() as string[])
    .filter((table) => !table.startsWith("kysely_"))
    .flatMap((table) =>
      ["insert", "update", "delete"].map(
        (change) => `
          create temp trigger "${table}_${change}" before ${change} on main."${table}"
          when exists (select 1 from kysely_migration where name > '${last}' and name not like '%-additive')
          begin select raise(abort, '${newerStore}'); end;`,
      ),
    );
  sqlite.exec(triggers.join(""));
}
