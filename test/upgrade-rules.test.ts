import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import Sqlite from "better-sqlite3";
import { Kysely, SqliteDialect } from "kysely";
import { expect, it } from "vitest";
import type { Certificate } from "../cells/fabric/certificate.ts";
import { ownProtocols } from "../cells/fabric/protocol.ts";
import { BorrowRequestSchema, ForwardRequestSchema, HeartbeatSchema } from "../proto/cloister/fabric/v1/fabric_pb.ts";
import { processOf } from "../services/admin/process.ts";
import { decodeMember } from "../services/fabric/heartbeat-codec.ts";
import { turnEndpoints } from "../services/gateway/endpoints.ts";
import { requestSchemas, requireUnderstood } from "../services/gateway/understanding.ts";
import { columnTypes, required } from "../services/store/columns.ts";
import { isAdditive, type Migrations, migrations } from "../services/store/migrations.ts";
import { hasUnknownFields } from "../services/wire/unknown-fields.ts";

const $unknown = [{ no: 99, wireType: 0, data: Uint8Array.of(1) }];

it("calls a migration additive only if an older replica can go on beside it", async () => {
  const db = new Kysely<unknown>({ dialect: new SqliteDialect({ database: new Sqlite(":memory:") }) });
  const columns = async () =>
    (await db.introspection.getTables()).flatMap(({ name: table, columns }) =>
      columns.map((each) => ({ table, text: JSON.stringify([table, each]), ...each })),
    );
  const lying: Migrations = {
    "drop-additive": ({ schema }) => schema.alterTable("usage").dropColumn("turns").execute(),
    "require-additive": ({ schema }) => schema.alterTable("usage").addColumn("more", "text", required).execute(),
  };
  const broken: string[] = [];
  for (const [name, up] of Object.entries({ ...migrations, ...lying })) {
    const before = isAdditive(name) ? await columns() : [];
    await up(db, columnTypes.sqlite);
    const after = isAdditive(name) ? await columns() : [];
    const lost = before.some((old) => !after.some(({ text }) => text === old.text));
    const demanded = after.some(
      ({ table, text, isNullable, hasDefaultValue }) =>
        !isNullable &&
        !hasDefaultValue &&
        before.some((old) => old.table === table) &&
        !before.some((old) => old.text === text),
    );
    if (lost || demanded) broken.push(name);
  }
  expect(broken).toEqual(Object.keys(lying));
  await db.destroy();
});

it.each([
  ["names no protocol", {}, false],
  ["is newer, and still speaks ours", { oldestProtocol: ownProtocols.newest, newestProtocol: 99 }, false],
  ["has dropped ours", { oldestProtocol: ownProtocols.newest + 1, newestProtocol: 99 }, true],
])("a process that %s", (_, said, incompatible) => {
  const certificate = { cell: "eu-2", region: "eu", clearance: null } as Certificate;
  const member = decodeMember(create(HeartbeatSchema, said), certificate, { policyVersion: 1, revocationsVersion: 0 });
  expect(processOf(member)).toMatchObject({ incompatible, draining: incompatible });
});

it("takes no forwarded turn that it understands only in part", () => {
  const vias = Object.values(turnEndpoints).map(({ via }) => via);
  expect([...requestSchemas.keys()]).toEqual(vias);
  const bodyOf = (type: string) =>
    Buffer.from(JSON.stringify({ model: "m", messages: [{ role: "user", content: [{ type, text: "Hi" }] }] }));
  const known = create(ForwardRequestSchema, { via: vias[0]!, body: bodyOf("text"), heeded: ["model", "messages"] });
  requireUnderstood(known);
  const news = [
    { $unknown },
    { via: "next" },
    { headers: { "x-next": "1" } },
    { heeded: ["next"] },
    { body: bodyOf("next") },
  ];
  for (const more of news) expect(() => requireUnderstood({ ...known, ...more })).toThrow("does not understand");
});

it("finds a newer field deep in a borrowed round-trip", () => {
  const asked = create(BorrowRequestSchema, { request: { case: "chat", value: {} } });
  const received = () => fromBinary(BorrowRequestSchema, toBinary(BorrowRequestSchema, asked));
  expect(hasUnknownFields(received())).toBe(false);
  Object.assign(asked.request.value!, { $unknown });
  expect(hasUnknownFields(received())).toBe(true);
});
