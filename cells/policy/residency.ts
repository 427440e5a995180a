/** Regions are paths: the pin `eu` admits `eu/de` but not `europe`. Without a region, no pin is satisfied. */
export function insidePin(pin: readonly string[] | null, region: string | null): boolean {
  if (pin === null) return true;
  return region !== null && pin.some((allowed) => region === allowed || region.startsWith(`${allowed}/`));
}
