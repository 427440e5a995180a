import { UsageError } from "../config/usage-error.ts";

/** `variable` held the URL, and stands for it in messages. `leaf` is one that the log must have already. */
export type PostgresPlace = { url: string; variable: string; leaf?: string | undefined };

export function postgresPlaceOf({ postgresEnv: variable }: { postgresEnv: string }): PostgresPlace {
  const url = process.env[variable]?.trim();
  if (!url) throw new UsageError(`${variable} is not set, and store.postgresEnv names it.`);
  // A URL for a Unix socket has a user and no host.
  if (!/^postgres(ql)?:\/\//.test(url) || !URL.canParse(url.replace("@/", "@socket/"))) {
    throw new UsageError(
      `${variable} is not a URL of the form postgres://USER:PASSWORD@HOST:PORT/DATABASE. Percent-encode any punctuation in the password.`,
    );
  }
  return { url, variable };
}
