import { stringify } from "yaml";
import type { RunView } from "../../cells/council/view.ts";
import { verify } from "../../cells/proof/library.ts";
import { eventsOf, type Person } from "./assistant.ts";
import type { FakeVendor, Json, VendorRequest } from "./fake-vendor.ts";

/** cell.yaml's part for self-hosted providers that one fake plays. A model's name starts with its host's. */
export const hostsAt = ({ url }: FakeVendor, ...models: string[]) => ({
  providers: [...new Set(models.map((name) => name[0]))].map((name) => ({
    name,
    kind: "openai",
    url,
    selfHosted: true,
    retries: 0,
    circuit: { failures: 1000 },
  })),
  models: models.map((name) => ({ name, provider: name[0] })),
});

/** What members have said, as far as this request shows it. Scripted members say SAID-something. */
export const heardIn = ({ raw }: VendorRequest) => [...raw.matchAll(/SAID-(\w+)/g)].map(([, who]) => who);

export function start(person: Person, workflow: object | string, more: object = {}): Promise<Json> {
  const named = typeof workflow === "string" ? { council: workflow } : { yaml: stringify(workflow) };
  return person.call("POST", "/v1/council-runs", { ...named, task: "Do the thing.", ...more });
}

/** The run once it has ended, or waits for a person. */
export async function settled(person: Person, { id, error }: Json): Promise<RunView> {
  if (!id) throw new Error(error.message);
  let last: Json;
  for await (const event of eventsOf(await person.fetch("GET", `/v1/council-runs/${id}/events`))) last = event;
  return last;
}

export const run = async (person: Person, workflow: object | string, more?: object) =>
  settled(person, await start(person, workflow, more));

export async function verifiedRun(person: Person, receipt: string | null): Promise<Json> {
  const verdict = verify(await person.call("GET", `/v1/receipts/${receipt}`), await person.cell.json("/v1/trust"));
  if (!verdict.verified) throw new Error(verdict.reason);
  return verdict;
}
