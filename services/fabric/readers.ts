import type { Member } from "../../cells/fabric/member.ts";
import { buildOf, isCompatible } from "../../cells/fabric/protocol.ts";
import { type PolicyDocument, policySchema } from "../../cells/policy/schema.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import { type Peers, single, Unreachable } from "./peers.ts";

const method = "policy.readable";

export function serveReadability(peers: Peers): void {
  peers.serve(method, async function* (bytes): AsyncGenerator<Uint8Array> {
    yield Uint8Array.of(Number(policySchema.safeParse(JSON.parse(new TextDecoder().decode(bytes))).success));
  });
}

/** A cell that cannot read the policy refuses every turn, so one process of each other version is asked beforehand. */
export async function requireReadable(peers: Peers, document: PolicyDocument): Promise<void> {
  const [self, ...others] = peers.live() as [Member, ...Member[]];
  const differing = others.filter((member) => buildOf(member) !== buildOf(self) && isCompatible(member.protocols));
  for (const [build, member] of new Map(differing.map((each) => [buildOf(each), each]))) {
    if (await canRead(peers, member, document)) continue;
    const cells = [...new Set(differing.filter((each) => buildOf(each) === build).map(({ cell }) => cell))].sort();
    const message = `${build} cannot read this policy, and still runs on ${cells.slice(0, 20).join(", ")}.`;
    throw new Fault(
      notice("invalid_request", message, { recovery: "Upgrade every cell first, or leave out what is new." }),
    );
  }
}

async function canRead(peers: Peers, member: Member, document: PolicyDocument): Promise<boolean> {
  // It cannot be asked.
  if (member.protocols.newest < 2) return document.workspaces.every(({ formerHomes }) => !formerHomes);
  const answer = single(
    peers.call(member, method, Buffer.from(JSON.stringify(document)), new AbortController().signal),
  );
  return answer.then(
    ([readable]) => readable === 1,
    (error: unknown) =>
      Promise.reject(
        error instanceof Unreachable
          ? new Fault(
              notice("overloaded", `${member.cell} was lost while it was asked whether it can read this policy.`),
            )
          : error,
      ),
  );
}
