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
import { columnTypes } from "../services/store/columns.ts";
import { migrations } from "../services/store/migrations.ts";
import { hasUnknownFields } from "../services/wire/unknown-fields.ts";

const $unknown = [{ no: 99, wireType: 0, data: Uint8Array.of(1) }];

it("has migrations that only add, so that an older replica can go on beside a newer", async () => {
  const db = new Kysely<unknown>({ dialect: new SqliteDialect({ database: new Sqlite(":memory:") }) });
  const columns = async () =>
    (await db.introspection.getTables()).flatMap(({ name: table, columns }) =>
      columns.map((each) => ({ table, ...each })),
    );
  for (const [name, up] of Object.entries(migrations)) {
    const before = await columns();
    await up(db, columnTypes.sqlite);
    const after = await columns();
    const demanded = after.filter(
      ({ table, isNullable, hasDefaultValue }) =>
        before.some((old) => old.table === table) && !isNullable && !hasDefaultValue,
    );
    expect(after, name).toEqual(expect.arrayContaining(before));
    expect(before, name).toEqual(expect.arrayContaining(demanded));
  }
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
