/** Wrong usage or configuration: the command line exits with status 2. */
export class UsageError extends Error {
  override name = "UsageError";
}
