import { z } from "zod";
import { References } from "../../cells/policy/references.ts";
import { anyCase, idSchema, labelSchema, regionSchema, tierSchema } from "../../cells/policy/words.ts";
import { attachmentKinds } from "../../cells/turn/message.ts";
import { profileNames } from "../../cells/turn/profiles/names.ts";
import { deviceSchema } from "./device-schema.ts";
import { envName, fabricSchema } from "./fabric-schema.ts";
import { parseListen } from "./listen.ts";
import { oidcSchema } from "./oidc-schema.ts";
import { providerSchema } from "./provider-schema.ts";
import { toolServerSchema } from "./tool-server-schema.ts";

const path = z.string().min(1).max(4096);

const cell = z.strictObject({
  id: idSchema.describe("Names this cell in receipts. It cannot change once the cell has a log."),
  region: regionSchema.optional().describe("Where the cell stands, as a path. Without one it satisfies no pin."),
  clearance: labelSchema.optional().describe("The highest label that it may process. Default: the lowest label."),
  tier: tierSchema.default("off").describe("`off` answers nothing, `sovereign` uses local models, `full` vendors too."),
  dataDir: path.default("./data").describe("Holds the store, the signing keys and the model bundles."),
});

const listen = z
  .string()
  .refine((text) => parseListen(text) !== undefined, "must be HOST:PORT, such as 127.0.0.1:8080 or [::1]:8080");

const tls = z.strictObject({
  cert: path.describe("The PEM certificate, followed by its chain."),
  key: path.describe("The PEM private key."),
});

const admin = z.strictObject({
  listen: listen.describe("HOST:PORT. Beyond loopback it needs `tls`."),
  tls: tls
    .extend({
      clientCa: path.optional().describe("Requires a client certificate from this PEM authority, as well as a key."),
    })
    .optional()
    .describe("Serves TLS."),
});

const store = z.strictObject({
  postgresEnv: envName.describe("The variable that holds the PostgreSQL URL."),
  redisEnv: envName.describe("The variable that holds the Redis URL."),
});

const http = z.strictObject({
  listen: listen.default("127.0.0.1:8080").describe("HOST:PORT. Port 0 takes any free port."),
  publicUrl: z
    .url({ protocol: /^https?$/ })
    .optional()
    .describe("The address that clients use, where a proxy stands in front."),
  tls: tls.optional().describe("Serves HTTPS."),
  adminKeys: z
    .boolean()
    .optional()
    .describe("Takes admin keys and OIDC tokens for the admin API. Default: only where `admin` is open as widely."),
  maxBodyMb: z.int().min(1).max(64).default(16).describe("The largest request body."),
  drainSeconds: z.number().min(0).max(3600).default(30).describe("How long running turns may go on after a stop."),
});

const price = z.number().min(0).max(1e6);

const model = z.strictObject({
  name: z
    .string()
    .regex(/^[A-Za-z0-9][\w.:/-]{0,127}$/, "must be up to 128 letters, digits and any of . _ : / -")
    .refine((name) => !/^(auto$|council\/)/i.test(name), "is reserved")
    .describe("What clients put in `model`."),
  bundle: idSchema
    .optional()
    .describe("For a model that the cell runs: the name given to `cloister model pull` or `import`."),
  provider: idSchema.optional().describe("For any other: one of `providers`."),
  id: z.string().min(1).max(256).optional().describe("The provider's name for it. Default: `name`."),
  accepts: z
    .array(anyCase(z.enum(["text", ...attachmentKinds])))
    .max(4)
    .optional()
    .describe("What a provider's model reads: `text`, `image`, `audio`, `pdf`. Default: text."),
  purpose: anyCase(z.enum(["chat", "embedding"]))
    .optional()
    .describe("What `auto` uses a provider's model for. Default: by its name."),
  price: z
    .strictObject({
      input: price.describe("For a million input tokens."),
      output: price.default(0).describe("For a million output tokens."),
      cachedInput: price.optional().describe("For a million cached input tokens. Default: `input`."),
    })
    .optional()
    .describe("In one currency of your choice."),
  maxOutputTokens: z
    .int()
    .min(1)
    .max(10_000_000)
    .optional()
    .describe(
      "An answer's limit at a provider, or under a budget, when the caller gives none. Default: 4096 where one is needed.",
    ),
  device: anyCase(z.enum(["auto", "cpu", "gpu"]))
    .optional()
    .describe("Where it runs. Default: the GPU if there is one."),
  contextTokens: z
    .int()
    .min(64)
    .max(10_000_000)
    .optional()
    .describe(
      "Prompt and answer together. Default: what it was trained for, as far as memory allows; a provider judges for itself.",
    ),
  sequences: z.int().min(1).max(256).optional().describe("Turns at once. Default: 8, or fewer where memory is short."),
  profile: anyCase(z.enum(profileNames)).optional().describe("How it marks its thinking. Default: detected."),
  preload: z.boolean().optional().describe("Loads it at start-up, and not on its first turn."),
});

const cascadeStage = z.strictObject({
  model: z.string().max(128).describe("One of `models` that has a bundle."),
  threshold: z.number().min(0).max(1).describe("The least confidence, from 0 to 1, at which its answer stands."),
});

const inference = z.strictObject({
  threads: z.int().min(1).max(1024).optional().describe("CPU threads for a model. Default: the cores available."),
  memoryBudgetMb: z.int().min(64).optional().describe("For all loaded models. Default: a share of the memory."),
  prefixCacheMb: z
    .int()
    .min(0)
    .max(16_777_216)
    .optional()
    .describe(
      "For each chat model's evicted prefixes, within the memory budget; 0 keeps none. Default: a share of it.",
    ),
  idleUnloadSeconds: z.number().min(0).max(604_800).default(900).describe("Unloads an idle model; 0 never does."),
  maxQueued: z.int().min(0).max(100_000).default(512).describe("Calls that may wait for one model."),
});

const document = z.strictObject({
  cell: cell.describe("Who this cell is."),
  http: http.prefault({}).describe("The API's listener."),
  admin: admin.optional().describe("The gRPC admin API's listener. Default: none."),
  oidc: oidcSchema.optional().describe("An identity provider, for bearer tokens and for signing in to the console."),
  policy: path.optional().describe("A lone cell's policy file, reloaded when it changes. Default: ./policy.yaml."),
  fabric: fabricSchema.optional().describe("Joins a fabric, whose signed policy takes the place of `policy`."),
  device: deviceSchema.optional().describe("Makes this cell a device, which has no vendor and joins no NATS."),
  store: store.optional().describe("Lets the cell run as replicas. Default: SQLite in `dataDir`."),
  providers: z.array(providerSchema).max(64).default([]).describe("Vendors, and runtimes that you host."),
  models: z.array(model).max(256).default([]).describe("In order of preference: `auto` takes the first that fits."),
  cascade: z
    .array(cascadeStage)
    .max(8)
    .default([])
    .describe("Local models, cheapest first. `auto` asks each in turn until one is confident, and never a vendor."),
  toolServers: z.array(toolServerSchema).max(64).default([]).describe("MCP servers, whose tools a policy may grant."),
  inference: inference.prefault({}).describe("Local models' resources."),
  trust: z
    .strictObject({
      modelKeys: z.array(path).max(100).default([]).describe("PEM P-256 public keys, beside the cell's own."),
    })
    .prefault({})
    .describe("Whose model bundles may load."),
  logLevel: anyCase(z.enum(["error", "warn", "info"]))
    .default("info")
    .describe("`info` logs a line for each turn."),
});

/** A device knows its `file`, to keep it from its tools. */
export type CellConfig = z.output<typeof document> & { file?: string };

export const cellSchema = document.superRefine((config, context) => {
  const check = new References(context);
  checkReferences(config, check);
  checkCascade(config, check);
  checkToolServers(config, check);
  if (config.device) checkDevice(config, check);
});

/** Keys that would do nothing on the other kind of model. */
const onlyFor = { bundle: ["device", "sequences", "preload"], provider: ["id", "accepts", "purpose"] } as const;

function checkReferences({ models, providers, policy, fabric }: CellConfig, check: References): void {
  if (policy && fabric)
    check.problem(
      ["policy"],
      "is for a lone cell. With `fabric`, publish it with `cloister fabric apply` and remove this key",
    );
  const namesOf = (entries: { name: string }[]): string[] => entries.map(({ name }) => name);
  const modelHosts = new Set(namesOf(providers.filter(({ kind }) => kind !== "presidio")));
  check.unique(namesOf(models), (at) => ["models", at, "name"]);
  check.unique(namesOf(providers), (at) => ["providers", at, "name"]);
  for (const [at, entry] of models.entries()) {
    if ((entry.bundle === undefined) === (entry.provider === undefined))
      check.problem(["models", at], "needs either a bundle or a provider");
    check.declared(entry.provider, modelHosts, "providers", ["models", at, "provider"]);
    const other = entry.provider === undefined ? "provider" : "bundle";
    for (const key of onlyFor[other]) {
      if (entry[key] !== undefined) check.problem(["models", at, key], `is only for a model that has a ${other}`);
    }
  }
}

function checkCascade({ cascade, models }: CellConfig, check: References): void {
  check.unique(
    cascade.map(({ model }) => model),
    (at) => ["cascade", at, "model"],
  );
  for (const [at, { model }] of cascade.entries()) {
    check.declared(model, new Set(models.map(({ name }) => name)), "models", ["cascade", at, "model"]);
    if (models.some(({ name, provider }) => name === model && provider !== undefined))
      check.problem(["cascade", at, "model"], "is a provider's model. A cascade takes only models that have a bundle");
  }
}

function checkToolServers({ toolServers, providers, store, fabric, oidc }: CellConfig, check: References): void {
  check.unique(
    toolServers.map(({ name }) => name),
    (at) => ["toolServers", at, "name"],
  );
  const secrets = [store, fabric, oidc, ...providers]
    .flatMap((section) => Object.entries(section ?? {}))
    .flatMap(([key, variable]) => (key.endsWith("Env") ? [variable] : []));
  for (const [at, { passEnv = [] }] of toolServers.entries()) {
    const secret = passEnv.find((name) => name === "CLOISTER_KEY" || secrets.includes(name));
    if (secret)
      check.problem(["toolServers", at, "passEnv"], `names ${secret}, which holds a secret of the cell's own`);
  }
}

function checkDevice({ fabric, providers }: CellConfig, check: References): void {
  if (fabric) check.problem(["fabric"], "is not for a device, which joins no NATS. Name a cell in `device.fabric`");
  for (const [at, { selfHosted }] of providers.entries())
    if (!selfHosted) check.problem(["providers", at], "is a vendor, and a device never calls one");
}
