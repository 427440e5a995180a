/** Whether a holder of `clearance` may receive `label`. A name that is not among the labels clears nothing. */
export function clears(labels: readonly string[], clearance: string | null, label: string): boolean {
  const needed = labels.indexOf(label);
  return clearance !== null && needed >= 0 && labels.indexOf(clearance) >= needed;
}

export function higher(labels: readonly string[], one: string, other: string): string {
  return labels.indexOf(other) > labels.indexOf(one) ? other : one;
}

export function lower(labels: readonly string[], one: string, other: string): string {
  return labels.indexOf(other) < labels.indexOf(one) ? other : one;
}
