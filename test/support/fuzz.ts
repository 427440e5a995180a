import fc from "fast-check";
import type { Json } from "./fake-vendor.ts";

/** `FUZZ=100` makes a hundred times the runs, and `SEED=N` other ones. */
export const runs = (count: number) => ({ numRuns: count * Number(process.env.FUZZ ?? 1) });

/** Spread evenly, where fast-check would favour the ends. */
const places = fc.noBias(fc.nat());

export const cuts = fc.array(places, { maxLength: 40, size: "max" });

export function split<Whole extends { length: number; slice(from: number, to?: number): Whole }>(
  whole: Whole,
  at: number[],
): Whole[] {
  const starts = [0, ...at.map((cut) => cut % (whole.length + 1)).sort((one, other) => one - other)];
  return starts.map((from, index) => whole.slice(from, starts[index + 1]));
}

const noise = fc.uint8Array({ minLength: 1, maxLength: 8 });

const byteEdit = fc
  .tuple(fc.constantFrom("flip", "flip", "insert", "drop", "repeat", "cut"), places, noise)
  .map(([how, place, some]) => (bytes: Buffer) => {
    const at = place % Math.max(1, bytes.length);
    const [before, after] = [bytes.subarray(0, at), bytes.subarray(at)];
    const rest = {
      flip: [Buffer.of((after[0] ?? 0) ^ (1 << (some[0]! % 8))), after.subarray(1)],
      insert: [some, after],
      drop: [after.subarray(some.length)],
      repeat: [after.subarray(0, some[0]), after],
      cut: [],
    }[how];
    return Buffer.concat([before, ...rest]);
  });

/** Other bytes than these: mostly a few edits away, and sometimes noise. */
export function damaged(valid: Uint8Array | string): fc.Arbitrary<Buffer> {
  const bytes = Buffer.from(valid);
  const edited = fc
    .array(byteEdit, { minLength: 1, maxLength: 3 })
    .map((edits) => edits.reduce((sofar: Buffer, edit) => edit(sofar), bytes));
  const random = fc.uint8Array({ maxLength: 200, size: "max" }).map((each) => Buffer.from(each));
  return fc
    .oneof({ arbitrary: edited, weight: 9 }, { arbitrary: random, weight: 1 })
    .filter((each) => !each.equals(bytes));
}

export const damagedText = (valid: string) => damaged(valid).map(String);

const awkward = fc.oneof(
  fc.constantFrom<unknown>(null, true, 0, -1, 1.5, 2 ** 32, 2 ** 53 - 1, 1e308, [], {}, [null], [[]], [{}], [7]),
  fc.constantFrom("", " ", "__proto__", "constructor", "\ud800", "\0", "(", "=", "A".repeat(43), "x".repeat(5000)),
  fc.jsonValue({ maxDepth: 2 }),
);

type Slot = [holder: Json, key: string];

const slotsOf = (holder: Json): Slot[] =>
  typeof holder === "object" && holder !== null
    ? Object.keys(holder).flatMap((key): Slot[] => [[holder, key], ...slotsOf(holder[key])])
    : [];

/** One letter of a text is replaced, or a number is moved by one, so that it keeps its form. */
function nudged(value: unknown, choice: number): unknown {
  if (typeof value === "number") return value + (choice % 2 ? 1 : -1);
  if (typeof value !== "string") return !value;
  const at = choice % 4 === 0 ? value.length - 1 : choice % Math.max(1, value.length);
  return value.slice(0, at) + "AB9z_/"[choice % 6] + value.slice(at + 1);
}

const valueEdit = fc
  .tuple(fc.constantFrom("replace", "nudge", "copy", "drop", "repeat"), places, places, awkward)
  .map(([how, place, choice, value]) => (root: { value: Json }) => {
    const slots = slotsOf(root);
    const [[holder, key], [otherHolder, otherKey]] = [slots[place % slots.length]!, slots[choice % slots.length]!];
    if (how === "nudge") holder[key] = nudged(holder[key], choice);
    else if (how === "copy") holder[key] = structuredClone(otherHolder[otherKey]);
    else if (how === "replace" || holder === root) holder[key] = structuredClone(value);
    else if (Array.isArray(holder))
      holder.splice(Number(key), 1, ...(how === "drop" ? [] : [holder[+key], holder[+key]]));
    else if (how === "drop") delete holder[key];
    else holder[key] = [holder[key], holder[key]];
  });

/** Another JSON value, a few edits away from this one. It gets past the syntax, to the code behind it. */
export function reshaped(valid: unknown): fc.Arbitrary<Json> {
  const text = JSON.stringify(valid);
  return fc
    .array(valueEdit, { minLength: 1, maxLength: 3 })
    .map((edits) => {
      const root = { value: JSON.parse(text) };
      for (const edit of edits) edit(root);
      return JSON.stringify(root.value);
    })
    .filter((each) => each !== text)
    .map((each) => JSON.parse(each));
}

/** The text of a JSON value, broken in its bytes or in its shape. */
export const brokenJson = (valid: unknown) =>
  fc.oneof(
    damagedText(JSON.stringify(valid)),
    reshaped(valid).map((each) => JSON.stringify(each)),
  );

/** What `read` returns, or undefined if it refuses with this class of error. Any other error is a crash. */
export function unless<Result>(Refusal: new (...args: never[]) => Error, read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}
