import type { Member } from "../../../cells/fabric/member.ts";
import { Membership } from "../../../cells/fabric/membership.ts";
import { Placer } from "../../../cells/fabric/placement.ts";
import { ownProtocols } from "../../../cells/fabric/protocol.ts";
import { compilePolicy } from "../../../cells/policy/policy.ts";
import { policySchema } from "../../../cells/policy/schema.ts";
import { Random } from "../../train/random.ts";
import { median } from "../measures.ts";

const count = 1000;
const random = new Random(1);

function memberOf(at: number, region: string): Member {
  const listing = {
    purpose: "chat" as const,
    purposeKnown: true,
    accepts: [],
    route: "local" as const,
    region,
    clearance: "secret",
  };
  return {
    instance: String(at),
    cell: `cell-${at}`,
    region,
    clearance: "secret",
    tier: "sovereign",
    url: "",
    version: "",
    draining: false,
    turns: Math.floor(random.next() * 16),
    protocols: ownProtocols,
    policyVersion: 1,
    revocationsVersion: 0,
    catalog: new Map(
      ["large", "small", "coder"].map((name) => [
        name,
        { listing: { ...listing, name }, digest: name, loaded: random.chance(0.8) },
      ]),
    ),
    conversations: new Set(Array.from({ length: 32 }, () => Math.floor(random.next() * 2 ** 32))),
  };
}

/** The worst case: every member is inside the pin and has the model, and the turn continues a conversation. */
export function measurePlacement(): void {
  const members = new Membership();
  for (let at = 0; at < count; at++) members.renew(memberOf(at, random.pick(["eu/de", "eu/fr", "eu/nl"])), Infinity);
  const workspace = { id: "legal", tier: "sovereign", residency: ["eu"], members: [{ user: "anna" }] };
  const policy = compilePolicy(policySchema.parse({ workspaces: [workspace] }));
  const [placer, self, all] = [new Placer(members), memberOf(count, "us"), members.all()];
  const timed = (): number => {
    const wish = { model: "small", purpose: "chat" as const, needs: [], degrade: true, label: "public" };
    const conversation = random.pick([...random.pick(all).conversations]);
    const startMs = performance.now();
    const placement = placer.place(policy, self, { user: "anna", workspace: "legal" }, wish, { conversation });
    const micros = (performance.now() - startMs) * 1000;
    if (placement.kind !== "forward") throw new Error("The turn was not placed.");
    placement.to.turns = Math.floor(random.next() * 16);
    return micros;
  };
  const steady = Array.from({ length: 20_000 }, timed).sort((one, other) => one - other);
  const afterChange = Array.from({ length: 200 }, () => {
    members.shape++;
    return timed();
  });
  console.log(
    `Placement among ${count} members: ${median(steady).toFixed(1)} µs at the median, ${steady[19_800]?.toFixed(1)} µs at the 99th percentile, and ${Math.round(median(afterChange))} µs for the first after a cell joins or leaves.`,
  );
}
