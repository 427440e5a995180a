import { setImmediate as breathe } from "node:timers/promises";
import { sql } from "kysely";
import { LRUCache } from "lru-cache";
import { cosine, distance, quantized, sketchOf } from "../../../cells/documents/vectors.ts";
import type { Database } from "../tables.ts";
import type { Audience } from "./audiences.ts";
import { takeSerials } from "./writing.ts";

/** `model` holds the model's name and digest: vectors of another are never compared with it. */
export type Meaning = { model: string; vector: Float32Array };

export type Unembedded = { id: number; text: string };

/** The sketches of one audience up to the serial `last`, in pages. Those of deleted passages stay for a while. */
type Shelf = { last: number; count: number; bytes: number; pages: { ids: number[]; words: Int32Array }[] };

const maxSketchBytes = 64 * 2 ** 20;
const rowsAtOnce = 2000;

const bytesOf = (view: ArrayBufferView): Buffer => Buffer.from(view.buffer, view.byteOffset, view.byteLength);

export async function unembedded(db: Database, audience: string, model: string, limit: number): Promise<Unembedded[]> {
  const side = (comparison: "<" | ">"): unknown => sql`select id from (
    select id from passage_vectors where audience = ${audience} and model ${sql.raw(comparison)} ${model}
    order by model, serial limit ${limit}) as side`;
  const { rows } = await sql<Unembedded>`
    select id, text from passages where id in (${side("<")} union all ${side(">")}) limit ${limit}`.execute(db);
  return rows;
}

export function putVectors(db: Database, model: string, vectors: [number, Float32Array][]): Promise<void> {
  return db.transaction().execute(async (transaction) => {
    let serial = await takeSerials(transaction, vectors.length);
    for (const [id, vector] of vectors) {
      await transaction
        .updateTable("passage_vectors")
        .set({ model, serial: serial++, sketch: bytesOf(sketchOf(vector)), vector: bytesOf(quantized(vector)) })
        .where("id", "=", id)
        .execute();
    }
  });
}

export async function similarities(db: Database, ids: number[], query: Meaning): Promise<Map<number, number>> {
  const rows = await db
    .selectFrom("passage_vectors")
    .select(["id", "vector"])
    .where("id", "in", [0, ...ids])
    .where("model", "=", query.model)
    .execute();
  const fitting = rows.filter(({ vector }) => vector?.length === query.vector.length);
  return new Map(fitting.map(({ id, vector }) => [id, cosine(query.vector, new Int8Array(vector as Buffer))]));
}

/** Finds near passages by one bit for each dimension, which is small enough to hold in memory and quick to compare. */
export class Sketches {
  readonly #db: Database;
  readonly #shelves = new LRUCache<string, Shelf>({
    maxSize: maxSketchBytes,
    sizeCalculation: ({ bytes }): number => bytes,
  });

  constructor(db: Database) {
    this.#db = db;
  }

  clear(): void {
    this.#shelves.clear();
  }

  async nearest(audiences: Audience[], { model, vector }: Meaning, limit: number): Promise<number[]> {
    const wanted = sketchOf(vector);
    const near: { id: number; apart: number }[] = [];
    let furthest = Number.POSITIVE_INFINITY;
    const trim = (): void => {
      near.sort((one, other) => one.apart - other.apart).splice(limit);
      furthest = near[limit - 1]?.apart ?? furthest;
    };
    for (const audience of audiences) {
      for (const { ids, words } of (await this.#shelfOf(audience, model)).pages) {
        if (words.length !== ids.length * wanted.length) continue;
        for (let at = 0; at < ids.length; at++) {
          const apart = distance(wanted, words, at * wanted.length);
          if (apart < furthest && near.push({ id: ids[at] as number, apart }) > 4 * limit) trim();
        }
      }
    }
    trim();
    return near.map(({ id }) => id);
  }

  async #shelfOf({ id: audience, passages }: Audience, model: string): Promise<Shelf> {
    const key = `${audience} ${model}`;
    const held = this.#shelves.get(key);
    const fresh = held && held.count <= passages * 1.1 && held.pages.length < 100 + passages / rowsAtOnce;
    const shelf: Shelf = fresh ? { ...held, pages: [...held.pages] } : { last: 0, count: 0, bytes: 256, pages: [] };
    for (let more = true; more; ) {
      const rows = await this.#db
        .selectFrom("passage_vectors")
        .select(["id", "serial", "sketch"])
        .where("audience", "=", audience)
        .where("model", "=", model)
        .where("serial", ">", shelf.last)
        .orderBy("serial")
        .limit(rowsAtOnce)
        .execute();
      const words = new Int32Array(new Uint8Array(Buffer.concat(rows.map(({ sketch }) => sketch as Buffer))).buffer);
      if (rows.length > 0) shelf.pages.push({ ids: rows.map(({ id }) => id), words });
      shelf.last = rows.at(-1)?.serial ?? shelf.last;
      shelf.count += rows.length;
      shelf.bytes += words.byteLength + 8 * rows.length;
      more = rows.length === rowsAtOnce;
      // Lets commits in.
      if (more) await breathe();
    }
    this.#shelves.set(key, shelf);
    return shelf;
  }
}
