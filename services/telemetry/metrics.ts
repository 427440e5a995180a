// Every metric, as its name, unit and description. Attributes come from configuration or from fixed lists.

export type Metric = readonly [name: string, unit: string, description: string];

export const counters = {
  turns: ["cloister.turns", "{turn}", "Turns and refusals"],
  degraded: ["cloister.degraded", "{call}", "Calls to a local model in place of a vendor's"],
  redactions: ["cloister.redactions", "{value}", "Values aliased in what left for a vendor or a tool"],
  masked: ["cloister.masked", "{value}", "Values masked in answers"],
  withheld: ["cloister.injections.withheld", "{span}", "Spans that the content guard kept from a model"],
  verdicts: ["cloister.gate.verdicts", "{call}", "Tool calls that met the gate"],
  usedTokens: ["cloister.usage.tokens", "{token}", "Tokens by workspace and model"],
  cost: ["cloister.usage.cost", "", "Cost by workspace and model, in the currency of the prices"],
  loads: ["cloister.inference.loads", "{model}", "Attempts to load a model"],
  unloads: ["cloister.inference.unloads", "{model}", "Models unloaded"],
  hops: ["cloister.fabric.hops", "{call}", "Turns forwarded, and calls run for another cell"],
  ignored: ["cloister.fabric.ignored", "{message}", "Messages from NATS that were ignored"],
  alarms: ["cloister.witness.alarms", "{alarm}", "Alarms about other cells' logs"],
  failedCommits: ["cloister.store.commit.failures", "{commit}", "Commits of the log that failed"],
  unexpected: ["cloister.errors.unexpected", "{error}", "Errors that are bugs"],
} as const satisfies Record<string, Metric>;

const doubling = (from: number, steps: number): number[] => Array.from({ length: steps }, (_, at) => from * 2 ** at);
const seconds = doubling(0.01, 14);

export const histograms = {
  tokens: [["gen_ai.client.token.usage", "{token}", "Tokens of one round-trip"], doubling(1, 14).map((n) => n * n)],
  duration: [["gen_ai.client.operation.duration", "s", "Length of one round-trip"], seconds],
  firstToken: [
    ["gen_ai.server.time_to_first_token", "s", "From the start of a round-trip to its first output"],
    seconds,
  ],
  queueWait: [["cloister.inference.queue.wait", "s", "Time that a call waited for a local model"], seconds],
  commit: [["cloister.store.commit.duration", "s", "Time to make a commit of the log durable"], doubling(0.0005, 15)],
} as const satisfies Record<string, readonly [Metric, buckets: number[]]>;

export const gauges = {
  started: ["cloister.started", "s", "When this process started, in Unix time"],
  ready: ["cloister.ready", "", "1 while the cell takes turns"],
  memory: ["cloister.memory", "By", "Resident memory, without the models' processes"],
  turns: ["cloister.turns.running", "{turn}", "Turns running or queued"],
  pending: ["cloister.decisions.pending", "{decision}", "Decisions that wait for a person"],
  circuit: ["cloister.provider.circuit.open", "", "1 while a failing provider is not called"],
  spent: ["cloister.budget.spent", "", "What this cell has used of a budget in its period"],
  limit: ["cloister.budget.limit", "", "That budget's size; 0 once it is removed"],
  loaded: ["cloister.inference.loaded", "", "1 while a model is in memory"],
  waiting: ["cloister.inference.queue.waiting", "{call}", "Calls in a model's queue"],
  running: ["cloister.inference.running", "{call}", "Calls that a model is running"],
  state: ["cloister.fabric.state", "", "1 for this cell's state in the fabric, and 0 for the others"],
  members: ["cloister.fabric.members", "{process}", "Live processes, this one included"],
  unconfirmed: ["cloister.fabric.unconfirmed", "s", "Time since the policy was last confirmed"],
  policy: ["cloister.fabric.policy.version", "", "The version of the signed policy in force"],
  expiry: ["cloister.fabric.certificate.expiry", "s", "When the certificate expires, in Unix time"],
  witnessed: ["cloister.witness.logs", "{log}", "Other cells' logs that this one has witnessed"],
  diskFree: ["cloister.disk.free", "By", "Room left for the data folder"],
  diskSize: ["cloister.disk.size", "By", "The size of the data folder's volume"],
} as const satisfies Record<string, Metric>;
