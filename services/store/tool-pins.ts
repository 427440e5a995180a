import { hash } from "node:crypto";
import type { Kysely } from "kysely";
import { type ColumnTypes, required } from "./columns.ts";
import type { Log } from "./log.ts";
import type { Database } from "./tables.ts";

/** An accepted definition, as canonical JSON, and its SHA-256. `tool` is the server's own name for it. */
export type ToolPin = { tool: string; digest: string; definition: string };

export type ToolPinTables = { tool_pins: ToolPin & { server: string } };

export type ToolPinStore = {
  /** Each accepted tool's digest. */
  readToolDigests(server: string): Promise<Map<string, string>>;
  readToolPins(server: string): Promise<ToolPin[]>;
  /** Does nothing if the server has pins already, as when another replica came first. */
  pinFirstTools(server: string, pins: ToolPin[]): Promise<void>;
  acceptTool(server: string, pin: ToolPin, by?: string): Promise<void>;
};

export async function pinTools({ schema }: Kysely<unknown>, { text }: ColumnTypes): Promise<void> {
  await schema
    .createTable("tool_pins")
    .addColumn("server", text, required)
    .addColumn("tool", text, required)
    .addColumn("digest", text, required)
    .addColumn("definition", text, required)
    .addPrimaryKeyConstraint("tool_pins_key", ["server", "tool"])
    .execute();
}

export function toolPinStore(db: Database, log: Log): ToolPinStore {
  return {
    async readToolDigests(server): Promise<Map<string, string>> {
      const rows = await db.selectFrom("tool_pins").select(["tool", "digest"]).where("server", "=", server).execute();
      return new Map(rows.map(({ tool, digest }) => [tool, digest]));
    },
    readToolPins: (server) =>
      db.selectFrom("tool_pins").select(["tool", "digest", "definition"]).where("server", "=", server).execute(),
    pinFirstTools: (server, pins) =>
      log.commit(db, async (transaction) => {
        const known = transaction.selectFrom("tool_pins").select("tool").where("server", "=", server).limit(1);
        if (pins.length === 0 || (await known.executeTakeFirst())) return [];
        await transaction
          .insertInto("tool_pins")
          .values(pins.map(({ tool, digest, definition }) => ({ server, tool, digest, definition })))
          .execute();
        const digests = pins.map(({ digest }) => digest).sort();
        return [
          log.actionLeaf({ action: "tool.accept", name: `tool/${server}.*`, sha256: hash("sha256", digests.join("")) }),
        ];
      }),
    acceptTool: (server, { tool, digest, definition }, by) =>
      log.commit(db, async (transaction) => {
        await transaction
          .insertInto("tool_pins")
          .values({ server, tool, digest, definition })
          .onConflict((conflict) => conflict.columns(["server", "tool"]).doUpdateSet({ digest, definition }))
          .execute();
        return [log.actionLeaf({ action: "tool.accept", name: `tool/${server}.${tool}`, sha256: digest, by })];
      }),
  };
}
