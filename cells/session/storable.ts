const unstorable = /[\0\p{Surrogate}]/gu;

/** PostgreSQL's text holds neither NUL nor half of a surrogate pair. Receipts are JSON, which escapes both. */
export function storable(text: string): string {
  return text.replace(unstorable, "\ufffd");
}
