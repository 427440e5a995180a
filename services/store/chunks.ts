/** Keeps a statement's parameters under the database's limit, and the number of distinct statements small. */
const rowsInStatement = 64;

export async function inChunks<Row>(rows: Row[], write: (chunk: Row[]) => Promise<unknown>): Promise<void> {
  for (let at = 0; at < rows.length; at += rowsInStatement) await write(rows.slice(at, at + rowsInStatement));
}
