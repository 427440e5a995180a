import { setTimeout as sleep } from "node:timers/promises";
import type { PostgresPool, PostgresPoolClient } from "kysely";
import pg from "pg";
import { storable } from "../../cells/session/storable.ts";
import { versionSetting } from "./fence.ts";
import { lastOf } from "./migrations.ts";
import { outage } from "./outage.ts";

/** Each is longer than the one before, so that the failure that is reported is the one nearest to the cause. */
export type Patience = {
  /** Ends the transaction of a frozen replica, which frees the log's head. */
  idleMs: number;
  lockMs: number;
  statementMs: number;
  /** A frozen or unreachable server enforces none of the others. */
  silenceMs: number;
};

const connectMs = 5000;
const closeMs = 1000;
const maxConnections = 10;

const { INT8, NUMERIC } = pg.types.builtins;
const types = new pg.TypeOverrides();
for (const type of [INT8, NUMERIC]) types.setTypeParser(type, Number);

/** The classes of SQLSTATE for connections, read-only standbys, access, resources, locks, shutdowns and disks. */
const outageStates = /^(08|25|28|3D|40|53|55|57|58)/;

/** A pool in which every call ends in time, and no broken connection is used again. */
export function postgresPool(url: string, patience: Patience): PostgresPool {
  const pool = new pg.Pool({
    connectionString: url,
    fallback_application_name: "cloister",
    max: maxConnections,
    connectionTimeoutMillis: connectMs,
    keepAlive: true,
    types,
  });
  // The pool drops an idle connection that fails, and a busy one fails its query.
  pool.on("error", () => {});
  pool.on("connect", (client) => client.on("error", () => {}));
  const configured = new WeakSet<pg.PoolClient>();

  return {
    async connect(): Promise<PostgresPoolClient> {
      const client = await pool.connect().catch((error: unknown) => Promise.reject(described(error)));
      const connection = watched(client, patience.silenceMs);
      if (configured.has(client)) return connection;
      await connection.query(settingsOf(patience), []).catch((error: unknown) => {
        client.release(true);
        throw error;
      });
      configured.add(client);
      return connection;
    },
    end: () => Promise.race([pool.end(), sleep(closeMs, undefined, { ref: false })]),
  };
}

/** Set for the session, where they override the URL, the role, the database and the server. */
function settingsOf({ idleMs, lockMs, statementMs }: Patience): string {
  return `
    set idle_in_transaction_session_timeout = ${idleMs};
    set lock_timeout = ${lockMs};
    set statement_timeout = ${statementMs};
    set ${versionSetting} = '${lastOf()}';
    set default_transaction_isolation = 'read committed';
    select set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false)`;
}

function watched(client: pg.PoolClient, silenceMs: number): PostgresPoolClient {
  let broken = false;
  async function query(sql: string, parameters: readonly unknown[]): Promise<unknown> {
    const silence = setTimeout(() => client.connection.stream.destroy(new Error("it does not answer")), silenceMs);
    try {
      const values = parameters.map((value) => (typeof value === "string" ? storable(value) : value));
      return await client.query(sql, values);
    } catch (error) {
      const failure = described(error);
      broken ||= failure.cause === outage || sql === "rollback";
      // Closing the connection rolls back too, and this failure would hide the first.
      if (sql === "rollback") return { command: "ROLLBACK", rows: [] };
      throw failure;
    } finally {
      clearTimeout(silence);
    }
  }
  return { query: query as PostgresPoolClient["query"], release: () => client.release(broken) };
}

function described(error: unknown): Error {
  const { code, message } = error as { code?: string; message: string };
  if (!(error instanceof pg.DatabaseError)) {
    return new Error(`PostgreSQL cannot be reached (${code ?? message})`, { cause: outage });
  }
  // The message of a data exception quotes the value.
  const said = code?.startsWith("22") ? `a value does not fit its column (${code})` : message;
  return new Error(`PostgreSQL says: ${said}`, outageStates.test(code ?? "") ? { cause: outage } : {});
}
