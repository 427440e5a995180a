/** A cell's id may hold dots, and what follows it holds none. */
export function cellOfReceipt(id: string): string {
  return id.slice(0, Math.max(0, id.lastIndexOf(".")));
}
