import { looksSigned, type SignedDecree } from "../../../cells/fabric/decree.ts";
import { withHomes } from "../../../cells/fabric/homes.ts";
import { type PolicyDocument, policySchema } from "../../../cells/policy/schema.ts";
import { readTextFile } from "../../config/text-file.ts";
import { UsageError } from "../../config/usage-error.ts";
import { maxYamlMb, parseYaml } from "../../config/yaml-file.ts";
import { maxDecreeMb } from "../../fabric/charter.ts";
import { meet } from "../../fabric/meeting.ts";
import type { FabricNode } from "../../fabric/node.ts";
import { type Root, withRoot } from "../../fabric/root.ts";
import { withCell } from "../cell.ts";
import { type CellOption, configOf } from "../home.ts";
import { print, printJson, say } from "../output.ts";

/** A lease: a cell that is silent for longer is not live. */
const meetMs = 3500;

type Options = CellOption & { json?: true };

export async function apply(
  file: string,
  { root: folder, move, ...options }: Options & { root?: string; move?: true },
): Promise<void> {
  const text = await readTextFile(file, maxDecreeMb);
  if (looksSigned(text)) return publish(options, async () => text);
  if (folder === undefined)
    throw new UsageError(`${file} is not signed. Give --root DIR, or sign it with \`cloister fabric sign\`.`);
  const document = await readPolicy(file, text);
  await publish(options, (node) => throughRoot(node, folder, (root) => signPolicy(root, document, file, move)));
}

export async function sign(file: string, { root: folder, move }: { root: string; move?: true }): Promise<void> {
  const document = await readPolicy(file, await readTextFile(file, maxYamlMb));
  printSigned(await withRoot(folder, (root) => signPolicy(root, document, file, move)));
}

export async function revoke(
  cell: string,
  { root: folder, offline, ...options }: Options & { root: string; offline?: true },
): Promise<void> {
  const revoked = async (root: Root): Promise<SignedDecree> => {
    const serials = (await root.certificates()).filter((each) => each.cell === cell).map(({ serial }) => serial);
    if (serials.length === 0)
      throw new UsageError(`This root has enrolled no cell ${cell}. \`cloister fabric list\` shows those that it has.`);
    return root.revoke(serials);
  };
  if (offline) printSigned(await withRoot(folder, revoked));
  else await publish(options, (node) => throughRoot(node, folder, revoked));
}

async function readPolicy(file: string, text: string): Promise<PolicyDocument> {
  if (text.length > maxYamlMb * 2 ** 20)
    throw new UsageError(`Cannot read ${file}: it is larger than ${maxYamlMb} MB.`);
  return parseYaml(file, text, policySchema);
}

async function signPolicy(root: Root, written: PolicyDocument, file: string, move = false): Promise<SignedDecree> {
  const cells = (await root.certificates()).map((each) => ({
    ...each,
    inForce: !each.revoked && each.expiresAtMs > Date.now(),
  }));
  const before = (await root.last("policy"))?.body as PolicyDocument | undefined;
  const { document, problems, remarks, moves } = withHomes(written, before, cells);
  for (const { workspace, from, to } of moves) {
    const change = `The home of ${workspace} changes from ${from} to ${to}`;
    const next = `It waits until you run \`cloister workspace move ${workspace}\` on ${to}.`;
    if (move) remarks.unshift(`${change}. ${next}`);
    else problems.push(`${change}. Pass --move if you mean that. ${next}`);
  }
  if (problems.length > 0)
    throw new UsageError(
      problems
        .slice(0, 20)
        .map((problem) => `${file}: ${problem}`)
        .join("\n"),
    );
  for (const remark of remarks.slice(0, 20)) say(remark);
  if (remarks.length > 20) say(`And ${remarks.length - 20} more such remarks.`);
  return root.decree("policy", document);
}

/** Signs only once the root has seen what the fabric holds. */
async function throughRoot(
  node: FabricNode,
  folder: string,
  decide: (root: Root) => Promise<SignedDecree>,
): Promise<string> {
  await node.charter.refresh();
  return withRoot(folder, async (root) => {
    const { certificate, root: trusted } = node.authority.identity;
    if (root.publicKey !== trusted)
      throw new Error(`${certificate.cell} is enrolled under another root than the one in ${folder}.`);
    for (const held of Object.values(node.charter.held)) await root.learn(held);
    return (await decide(root)).text;
  });
}

async function publish(options: Options, signed: (node: FabricNode) => Promise<string>): Promise<void> {
  const config = await configOf(options);
  if (!config.fabric)
    throw new UsageError("This cell's cell.yaml has no `fabric`, so there is no NATS to publish through.");
  await withCell({ ...config, logLevel: "error" }, async ({ get }) => {
    const node = (await get("fabric")) as FabricNode;
    const text = await signed(node);
    // To learn which versions run. A revocation waits for nothing.
    if (node.read(text).kind === "policy") await meet(node, meetMs);
    const { kind, version, digest } = await node.publish(text);
    if (options.json) printJson({ kind, version, digest });
    else print(`Published version ${version} of the ${kind} (${digest.slice(0, 12)}).`);
  });
}

function printSigned({ kind, version, text }: SignedDecree): void {
  printJson(JSON.parse(text));
  say(
    `Signed version ${version} of the ${kind}. Publish it on any cell with \`cloister fabric apply FILE\`. A device takes it with \`cloister device accept FILE\`.`,
  );
}
