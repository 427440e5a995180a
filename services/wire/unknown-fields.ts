/** Whether a decoded message, at any depth, holds a field of a newer version. A field at its default is never sent. */
export function hasUnknownFields(value: unknown): boolean {
  if (typeof value !== "object" || value === null || value instanceof Uint8Array) return false;
  return ("$typeName" in value && "$unknown" in value) || Object.values(value).some(hasUnknownFields);
}
