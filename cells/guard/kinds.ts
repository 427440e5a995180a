/** The kinds of value that the guards know. Each is also the stem of its aliases, as in `<PERSON_1>`. */
export const valueKinds = [
  "PERSON",
  "ADDRESS",
  "EMAIL",
  "PHONE",
  "BIRTH_DATE",
  "IBAN",
  "CARD",
  "IP",
  "NATIONAL_ID",
  "RECORD",
  "CREDENTIAL",
  "TERM",
] as const;

export type ValueKind = (typeof valueKinds)[number];

/** UTF-16 offsets; `end` is past the last character. */
export type Span = { start: number; end: number; type: ValueKind };

/** Returns spans in order, none overlapping another. */
export type Finder = (text: string) => Span[];
