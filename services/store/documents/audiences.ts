import { hash } from "node:crypto";
import { type RawBuilder, sql } from "kysely";
import type { Access } from "../../../cells/documents/access.ts";
import type { Database } from "../tables.ts";

export type Audience = { id: string; label: string; passages: number; words: number };

/** The one place where access is decided. Every query that returns anything of a document holds it. */
export function readableBy({ workspace, labels, keys }: Access): RawBuilder<string> {
  return sql`(
    select id from audiences where workspace = ${workspace} and label in (${sql.join(["", ...labels])})
    and exists (select 1 from audience_keys where audience = audiences.id and key in (${sql.join(keys)})))`;
}

export function audiencesOf(db: Database, access: Access): Promise<Audience[]> {
  return db
    .selectFrom("audiences")
    .select(["id", "label", "passages", "words"])
    .where("id", "in", readableBy(access))
    .execute();
}

const tagLength = 6;

/** Leads each word in the index, so that a search walks only its own workspace's entries. */
export const tagOfWorkspace = (workspace: string): string => hash("sha256", workspace).slice(0, tagLength);

export const tagOfAudience = (audience: string): string => audience.slice(0, tagLength);

export function audienceId(workspace: string, label: string, uploader: string, keys: string[]): string {
  const digest = hash("sha256", JSON.stringify([workspace, label, uploader, keys.toSorted()]), "base64url");
  return tagOfWorkspace(workspace) + digest.slice(0, 22);
}
