import type { Context } from "./context.ts";
import type { Clause } from "./keywords.ts";
import { empty, type Rules } from "./rules.ts";

type Bound = { value: number; open: boolean };
type Range = { low: Bound; high: Bound };
type Digits = { whole: string; fraction: string };
/** A multiple of `units` / 10^`scale`. */
type Multiple = { units: number; scale: number };

/** Decimals of up to 15 digits keep their order when they are read as doubles. */
const exactDigits = 15;
const maxWholeDigits = 19;
const maxMultipleUnits = 100;

export function numberRule(clauses: Clause[], integer: boolean, context: Context): string | undefined {
  const { low, high } = rangeOf(clauses);
  const multiple = multipleOf(clauses, context);
  if (!multiple && !Number.isFinite(low.value) && !Number.isFinite(high.value)) return integer ? "integer" : "number";
  const magnitudes = (range: Range): string | undefined => magnitudeRule(range, integer, multiple, context.rules);
  const flipped = ({ value, open }: Bound): Bound => ({ value: -value, open });
  const negative = magnitudes({ low: high.value < 0 ? flipped(high) : { value: 0, open: true }, high: flipped(low) });
  const positive = magnitudes({ low: low.value >= 0 ? low : { value: 0, open: false }, high });
  return context.rules.anyOf([negative && `"-" ${negative}`, positive]);
}

export function admitsNumber(clauses: Clause[], value: number): boolean {
  const { low, high } = rangeOf(clauses);
  const inRange =
    (low.open ? value > low.value : value >= low.value) && (high.open ? value < high.value : value <= high.value);
  return inRange && clauses.every(({ multipleOf }) => !multipleOf || Number.isInteger(value / multipleOf));
}

function rangeOf(clauses: Clause[]): Range {
  let low = { value: Number.NEGATIVE_INFINITY, open: false };
  let high = { value: Number.POSITIVE_INFINITY, open: false };
  // Draft 4 writes an exclusive bound as a flag beside the inclusive keyword.
  const bounds = (inclusive: number | undefined, exclusive: number | boolean | undefined): Bound[] => [
    ...(inclusive === undefined ? [] : [{ value: inclusive, open: exclusive === true }]),
    ...(typeof exclusive === "number" ? [{ value: exclusive, open: true }] : []),
  ];
  for (const clause of clauses) {
    for (const bound of bounds(clause.minimum, clause.exclusiveMinimum)) {
      if (bound.value > low.value || (bound.value === low.value && bound.open)) low = bound;
    }
    for (const bound of bounds(clause.maximum, clause.exclusiveMaximum)) {
      if (bound.value < high.value || (bound.value === high.value && bound.open)) high = bound;
    }
  }
  return { low, high };
}

function multipleOf(clauses: Clause[], context: Context): Multiple | undefined {
  let multiple: Multiple | undefined;
  for (const { multipleOf, path } of clauses) {
    if (multipleOf === undefined) continue;
    const { whole, fraction } = digitsOf(multipleOf);
    const units = Number(whole + fraction);
    if (multiple) context.cannotHold(`${path}.multipleOf`, "cannot be combined with another multipleOf");
    else if (units <= maxMultipleUnits) multiple = { units, scale: fraction.length };
    else context.cannotHold(`${path}.multipleOf`, `has digits that, without the point, exceed ${maxMultipleUnits}`);
  }
  return multiple;
}

function digitsOf(magnitude: number): Digits {
  const [mantissa = "", exponent] = Math.min(Math.abs(magnitude), 1e30).toExponential().split("e");
  const digits = mantissa.replace(".", "");
  const point = Number(exponent) + 1;
  if (point <= 0) return { whole: "0", fraction: "0".repeat(-point) + digits };
  return { whole: digits.slice(0, point).padEnd(point, "0"), fraction: digits.slice(point) };
}

/** How the digits so far compare with each bound's (-1, 0 or 1), and their remainder by the multiple. */
type Progress = { low: number; high: number; remainder: number };

/** Unsigned decimals within a range, digit by digit, so that every digit offered can still lead to a valid number. */
function magnitudeRule(
  range: Range,
  integer: boolean,
  multiple: Multiple | undefined,
  rules: Rules,
): string | undefined {
  if (range.high.value < 0) return undefined;
  const [low, high] = [digitsOf(range.low.value), digitsOf(range.high.value)];
  const { units, scale } = multiple ?? { units: 1, scale: exactDigits };
  const places = integer ? 0 : scale;
  const wholeDigits = multiple ? exactDigits : maxWholeDigits;
  const known = new Map<string, string | undefined>();
  const once = (key: unknown[], alternatives: () => (string | undefined)[]): string | undefined => {
    const text = JSON.stringify(key);
    if (!known.has(text)) known.set(text, rules.anyOf(alternatives()));
    return known.get(text);
  };

  /** The next digit, with digits that lead to the same rule in one class. */
  const digit = (
    at: Progress,
    limit: [string?, string?],
    next: (at: Progress, digit: number) => string | undefined,
  ): string[] => {
    const classes = new Map<string, string>();
    for (let value = 0; value <= 9; value++) {
      const progress = {
        low: at.low || Math.sign(value - Number(limit[0] ?? 0)),
        high: at.high || Math.sign(value - Number(limit[1] ?? 0)),
        remainder: (at.remainder * 10 + value) % units,
      };
      const rule = next(progress, value);
      if (rule) classes.set(rule, (classes.get(rule) ?? "") + value);
    }
    return [...classes].map(([rule, values]) => `[${values}] ${rule}`);
  };

  const mayEnd = (at: Progress, place: number): boolean => {
    const toLow = at.low || (low.fraction.length > place ? -1 : 0);
    const toHigh = at.high || (high.fraction.length > place ? -1 : 0);
    const divides = (BigInt(at.remainder) * 10n ** BigInt(scale - place)) % BigInt(units) === 0n;
    return divides && toLow >= Number(range.low.open) && toHigh <= -Number(range.high.open);
  };

  const fractionDigits = (at: Progress, place: number, left: number): string[] =>
    left <= 0 || at.low < 0 || at.high > 0
      ? []
      : digit(at, [low.fraction.charAt(place), high.fraction.charAt(place)], (next) =>
          once([next, place + 1, left], () => [
            mayEnd(next, place + 1) ? empty : undefined,
            ...fractionDigits(next, place + 1, left - 1),
          ]),
        );

  const afterWhole = (digits: Progress, length: number): (string | undefined)[] => {
    const at = {
      low: Math.sign(length - low.whole.length) || digits.low,
      high: Math.sign(length - high.whole.length) || digits.high,
      remainder: digits.remainder,
    };
    const left = Math.min(places, exactDigits - length);
    const fraction = once([at, left], () => fractionDigits(at, 0, left));
    return [mayEnd(at, 0) ? empty : undefined, fraction && `"." ${fraction}`];
  };

  const wholeDigit = (at: Progress, length: number): string[] =>
    length >= Math.min(wholeDigits, high.whole.length)
      ? []
      : digit(at, [low.whole.charAt(length), high.whole.charAt(length)], (next, value) => {
          const zero = length === 0 && value === 0;
          return once(["whole", next, length, zero], () => [
            ...afterWhole(next, length + 1),
            ...(zero ? [] : wholeDigit(next, length + 1)),
          ]);
        });

  return rules.anyOf(wholeDigit({ low: 0, high: 0, remainder: 0 }, 0));
}
