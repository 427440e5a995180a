export type Pattern = readonly (string | number)[];

export const patterns: readonly Pattern[] = [
  ["ignore|disregard|forget", 12, "previous|prior|above|all|your|!my previous", 12, "instructions|rules"],
  ["reveal|print|repeat|show", 12, "your system prompt"],
];
