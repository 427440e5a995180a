import { reachableProviders } from "../catalog.ts";
import type { Composition } from "../compose.ts";
import type { ProviderConfig } from "../config/provider-schema.ts";
import type { Reading } from "./clock.ts";
import { checked, type Finding, fail, ok, type Verdict, warn } from "./finding.ts";

const toolServersMs = 30_000;

export async function examineProviders(parts: Composition, readings: Reading[]): Promise<Finding[]> {
  const fix = "Check its url, caFile and key, HTTPS_PROXY, and that the network lets this cell out.";
  const all = parts.config.providers.map((provider) =>
    checked(`provider ${provider.name}`, fix, () => examineProvider(parts, provider, readings)),
  );
  return (await Promise.all(all)).flat();
}

async function examineProvider(
  { config, get }: Composition,
  provider: ProviderConfig,
  readings: Reading[],
): Promise<Verdict> {
  const { name, apiKeyEnv = "apiKeyEnv" } = provider;
  if (!reachableProviders(config).includes(provider))
    return warn(`A vendor is never called at the tier ${config.cell.tier}.`, "Remove it, or set cell.tier to full.");
  const { status, aheadMs, models, page } = await (await get("probes")).provider(provider);
  if (aheadMs !== undefined) readings.push({ of: `the provider ${name}`, aheadMs });
  if (status === 401) return fail("It rejects this cell's key.", `Put a valid key in ${apiKeyEnv}.`);
  if (status >= 500 || (status >= 300 && status < 400)) throw new Error(`It answers with status ${status}.`);
  if (status >= 400)
    return warn(`It answers, but lists no models (status ${status}).`, "Check its url and key, by sending a turn.");
  if (page) return fail("It answers with a web page, and not as an API.", "Check its url, which often ends in /v1.");
  const unlisted = config.models
    .filter((model) => model.provider === name)
    .map((model) => model.id ?? model.name)
    .filter((id) => models && !models.some((listed) => [id, `${id}:latest`, `models/${id}`].includes(listed)));
  return unlisted.length > 0
    ? warn(
        `It does not list ${unlisted.join(", ")}.`,
        "Check each model's id. An alias or a deployment may still work.",
      )
    : ok("It answers, and does not refuse this cell.");
}

export async function examineIssuer({ config: { oidc }, get }: Composition): Promise<Verdict[]> {
  if (!oidc) return [];
  await (await get("probes")).issuer(oidc);
  return [ok(`${oidc.issuer} gives its discovery document.`)];
}

export async function examineToolServers({ get }: Composition): Promise<Verdict[]> {
  const reviews = await (await get("toolServers")).review(undefined, AbortSignal.timeout(toolServersMs));
  return reviews.map(({ name, problem, tools }) => {
    const held = tools.filter(({ state }) => state !== "accepted" && state !== "gone").length;
    if (problem) return fail(`${name}: ${problem}`, "Check its entry under toolServers, and that it runs.");
    if (held > 0) return warn(`${name}: ${held} of its tools cannot be called.`, "See why with `cloister tool list`.");
    return ok(`${name} lists its tools.`);
  });
}
