import { randomBytes } from "node:crypto";
import { sql } from "kysely";
import { endSignIns } from "../sign-ins.ts";
import type { Database } from "../tables.ts";
import { type Subject, within } from "./subject.ts";
import { bury, nameless, standInFor } from "./tombstones.ts";

const leavesAtOnce = 20_000;

/** From its commit on the person writes nothing, and no turn is counted under their name. The caller holds the log's head. */
export async function shutOut(db: Database, subject: Subject): Promise<void> {
  const { ids } = subject;
  await bury(db, "principal", ids.slice(1));
  await endSignIns(db, subject.user);
  await db
    .updateTable("api_keys")
    .set(({ fn, val }) => ({ agent: null, revoked_at_ms: fn.coalesce("revoked_at_ms", val(Date.now())) }))
    .where("principal", "in", ids)
    .execute();
  for (const { id, entry } of await db.selectFrom("open_turns").select(["id", "entry"]).execute()) {
    const open = JSON.parse(entry);
    if (!ids.includes(open.principal)) continue;
    await db
      .updateTable("open_turns")
      .set({ entry: JSON.stringify(nameless(open)) })
      .where("id", "=", id)
      .execute();
  }
  await unnameUsage(db, subject);
}

/** The sums stay, so that budgets do. The tags that the person chose go with the name. */
async function unnameUsage(db: Database, subject: Subject): Promise<void> {
  const { user, principals } = subject;
  const own = db.selectFrom("usage").select("workspace").distinct().where("user", "=", user).where(within(subject));
  for (const { workspace } of await own.execute()) {
    const id = principals.find((each) => each.workspace === workspace)?.id ?? randomBytes(12).toString("hex");
    await sql`
      insert into usage (workspace, "user", day, organization, key, model, agent, session,
        input_tokens, cached_tokens, output_tokens, cost_micros, turns)
      select workspace, cast(${standInFor(id)} as text), day, organization, key, model, '', '',
        sum(input_tokens), sum(cached_tokens), sum(output_tokens), sum(cost_micros), sum(turns)
      from usage where workspace = ${workspace} and "user" = ${user}
      group by workspace, day, organization, key, model`.execute(db);
    await db.deleteFrom("usage").where("workspace", "=", workspace).where("user", "=", user).execute();
  }
}

export async function dropSalts(db: Database, { ids }: Subject): Promise<void> {
  const { size } = await db.selectFrom("log_head").select("size").executeTakeFirstOrThrow();
  for (let from = 0; from < size; from += leavesAtOnce) {
    await db
      .updateTable("leaves")
      .set({ salts: null })
      .where("position", ">=", from)
      .where("position", "<", from + leavesAtOnce)
      .where("principal", "in", ids)
      .execute();
  }
}

/** Last, since a repeat finds the person by this link. The caller holds the log's head. */
export async function unlink(db: Database, { user, workspace, principals }: Subject): Promise<void> {
  for (const { counter } of await db.selectFrom("allowances").select("counter").distinct().execute()) {
    const [, where, who] = /^\S+ \S+ \d+ user (\S+) (.*)$/s.exec(counter) ?? [];
    if (who === user && where === (workspace ?? where))
      await db.deleteFrom("allowances").where("counter", "=", counter).execute();
  }
  for (const { id } of principals) {
    await db
      .updateTable("principals")
      .set({ user: standInFor(id) })
      .where("id", "=", id)
      .execute();
  }
}
