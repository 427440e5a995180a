import { setTimeout as sleep } from "node:timers/promises";
import { stringify } from "yaml";
import { looksSigned } from "../../../cells/fabric/decree.ts";
import { withHomes } from "../../../cells/fabric/homes.ts";
import { compilePolicy } from "../../../cells/policy/policy.ts";
import { type PolicyDocument, policySchema } from "../../../cells/policy/schema.ts";
import { Fault, notice } from "../../../cells/turn/notice.ts";
import { parsePolicy } from "../../config/load.ts";
import { UsageError } from "../../config/usage-error.ts";
import { maxYamlMb, parseYaml } from "../../config/yaml-file.ts";
import { type Answer, type Call, type Request, refusal } from "../method.ts";
import { type Change, policyChanges } from "../policy-diff.ts";
import { replacePolicyFile } from "../policy-file.ts";

const maxChanges = 10_000;
const adoptionMs = 60_000;

/** One at a time, so that `ifDigest` holds and each caller sees its own policy come into force. */
let applying: Promise<unknown> = Promise.resolve();

export async function getPolicy(_request: unknown, call: Call): Promise<Answer<"getPolicy">> {
  const { document, digest } = call.policy();
  const policy = stringify(document, { aliasDuplicateObjects: false });
  return { policy, digest, version: BigInt(call.self().policyVersion) };
}

export async function validatePolicy(
  { policy }: Request<"validatePolicy">,
  call: Call,
): Promise<Answer<"validatePolicy">> {
  try {
    return { valid: true, digest: compilePolicy(documentOf(policy, call)).digest };
  } catch (error) {
    if (error instanceof UsageError || error instanceof Fault) return { problems: error.message.split("\n") };
    throw error;
  }
}

export async function diffPolicy({ policy }: Request<"diffPolicy">, call: Call): Promise<Answer<"diffPolicy">> {
  const { document, digest } = call.policy();
  const changes: Change[] = [];
  for (const change of policyChanges(document, documentOf(policy, call))) {
    if (changes.length === maxChanges) return { changes, digest, truncated: true };
    changes.push(change);
  }
  return { changes, digest };
}

export function applyPolicy(request: Request<"applyPolicy">, call: Call): Promise<Answer<"applyPolicy">> {
  const applied = applying.then(() => apply(request, call));
  applying = applied.catch(() => {});
  return applied;
}

async function apply({ policy, ifDigest }: Request<"applyPolicy">, call: Call): Promise<Answer<"applyPolicy">> {
  const { config, fabric, store, by } = call;
  call.signal.throwIfAborted();
  if (ifDigest && ifDigest !== call.policy().digest)
    throw refusal("invalid_request", "The policy in force has another digest.", "Compare with it again.");
  if (fabric) {
    if (!looksSigned(policy)) {
      const recovery = "Sign it with `cloister fabric sign`, and apply the file that this writes.";
      throw new Fault(notice("forbidden", "A fabric takes only a policy that its root has signed.", { recovery }));
    }
    const { kind, version, digest } = await fabric.publish(policy, by);
    await inForce(() => call.self()[`${kind}Version`] >= version, call);
    return { kind, digest, version: BigInt(version) };
  }
  if (config.store) {
    const recovery = "Change the file of every replica, or enrol the cell in a fabric.";
    throw refusal("invalid_request", "Each replica of a lone cell reads a policy file of its own.", recovery);
  }
  const { digest } = compilePolicy(documentOf(policy, call));
  await replacePolicyFile(config.policy as string, policy, () =>
    store.recordAction({ action: "policy.apply", name: "policy", sha256: digest, by }),
  );
  await inForce(() => call.policy().digest === digest, call);
  return { kind: "policy", digest };
}

async function inForce(check: () => boolean, { signal }: Call): Promise<void> {
  for (let waitedMs = 0; !check(); waitedMs += 25) {
    if (waitedMs >= adoptionMs) throw new Fault(notice("internal", "The policy was stored, and is not yet in force."));
    await sleep(25, undefined, { signal });
  }
}

function documentOf(text: string, { config, fabric, policy }: Call): PolicyDocument {
  if (fabric && looksSigned(text)) {
    const decree = fabric.read(text);
    if (decree.kind === "policy") return decree.document;
    throw new UsageError("This is a list of revocations, not a policy.");
  }
  if (Buffer.byteLength(text) > maxYamlMb * 2 ** 20)
    throw new Fault(notice("too_large", `A policy may be up to ${maxYamlMb} MB.`));
  // The cell could not read such a file back.
  if (text.includes("\0")) throw new UsageError("The policy holds a NUL character; save it as UTF-8.");
  if (!fabric) return parsePolicy(config, text, "policy");
  // A fabric's policy may name what only other cells have, so it is not held against this cell.yaml.
  const [written, current] = [parseYaml("policy", text, policySchema), policy().document];
  const { problems } = withHomes(written, current, fabric.peers.live());
  if (problems.length > 0) throw new UsageError(problems.slice(0, 20).join("\n"));
  // A home that is left out stays what it is. Only the root knows which cell would be a new one.
  const kept = <Entry extends { id: string; home?: string | undefined }>(
    entries: Entry[],
    before: Entry[],
  ): Entry[] => {
    const homes = new Map(before.map(({ id, home }) => [id, home]));
    return entries.map((entry) => ({ ...entry, home: entry.home ?? homes.get(entry.id) }));
  };
  const histories = new Map(current.workspaces.map(({ id, formerHomes }) => [id, formerHomes && { formerHomes }]));
  return {
    ...written,
    workspaces: kept(written.workspaces, current.workspaces).map((each) => ({ ...each, ...histories.get(each.id) })),
    organizations: kept(written.organizations, current.organizations),
  };
}
