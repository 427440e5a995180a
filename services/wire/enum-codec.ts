export type EnumCodec<Name, Wire> = { encode(name: Name): Wire; decode(wire: number): Name };

/** Between a union of strings and a protobuf enum. A value that this version does not know is an error. */
export function enumCodec<Name extends string, Wire extends number>(
  what: string,
  table: Record<Name, Wire>,
): EnumCodec<Name, Wire> {
  const names = new Map<number, Name>((Object.keys(table) as Name[]).map((name) => [table[name], name]));
  return {
    encode: (name: Name): Wire => table[name],
    decode: (wire: number): Name => names.get(wire) ?? unreadable(what),
  };
}

export function unreadable(what: string): never {
  throw new TypeError(`The message holds a missing or unknown ${what}.`);
}
