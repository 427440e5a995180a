import type { Candidate } from "../policy/facts.ts";
import { memberOf } from "../policy/people.ts";
import type { Policy } from "../policy/policy.ts";
import { refusalOf, route } from "../policy/route.ts";
import { routeFacts, type Site, standingOf, type Who, type Wish } from "../turn/site.ts";
import type { Member, Offer } from "./member.ts";
import type { Membership } from "./membership.ts";

/** `here` also stands for a turn that no cell can take, which this one then refuses with the reason. */
export type Placement =
  | { kind: "here" }
  | { kind: "forward"; to: Member; model?: Candidate | undefined }
  /** The cell that should answer is down or draining. */
  | { kind: "absent"; host: Member }
  | { kind: "unsatisfiable" };

export type Preference = {
  /** The tag of a conversation that has been answered before. */
  conversation?: number | undefined;
  /** For another try: the model that the first was to reach. A lost local model must not become a relay. */
  model?: Candidate | undefined;
  avoid?: ReadonlySet<Member> | undefined;
};

export type Lender = { member: Member; offer: Offer };

type Option = { member: Member; first: Candidate | undefined; digest: string | null | undefined };

/** In running turns: what loading a model costs, and what an evaluated prefix saves. */
const coldPenalty = 4;
const prefixBonus = 8;

const maxRemembered = 1000;
const maxQuestionChars = 600;

/** Chooses among live members. Who is permitted is asked of the route function, and remembered until that can change. */
export class Placer {
  readonly #members: Membership;
  readonly #remembered = new Map<string, unknown>();
  #policy: Policy | undefined;
  #shape = -1;

  constructor(members: Membership) {
    this.#members = members;
  }

  /** The processes that take turns, and may hold content of this label in the asker's workspace. */
  inside(policy: Policy, who: Who, label: string | undefined): Member[] {
    return this.#remember(policy, who, `inside ${label}`, () =>
      this.#members.all().filter((member) => !member.draining && !refusalOf(standingOf(member, policy, who, label))),
    );
  }

  place(
    policy: Policy,
    self: Site & Pick<Member, "turns" | "conversations">,
    who: Who,
    wish: Wish,
    preference: Preference = {},
  ): Placement {
    const { conversation, avoid } = preference;
    const plan = route(routeFacts(self, policy, who, wish));
    const own = plan.kind === "routed" ? plan.candidates[0] : undefined;
    // Another cell's door leads to the same vendor.
    if (own?.route === "relay") return { kind: "here" };
    const options = this.#options(policy, self, who, wish, own ?? preference.model);
    const holder = this.#members.holderOf(conversation);
    const heldHere = conversation !== undefined && self.conversations.has(conversation);
    let best: Option | undefined;
    let least = own ? self.turns - (heldHere ? prefixBonus : 0) : Infinity;
    for (const option of options) {
      const { member, first } = option;
      let cost = member.turns - (member === holder ? prefixBonus : 0);
      if (cost >= least || avoid?.has(member)) continue;
      if (first && !member.catalog.get(first.model)?.loaded) cost += coldPenalty;
      if (cost < least) [best, least] = [option, cost];
    }
    const outside = plan.kind === "refused" && plan.reason === "cell_outside_pin";
    const host =
      own || (outside && this.inside(policy, who, wish.label).length === 0)
        ? undefined
        : this.#absentHost(policy, self, who, wish, best?.first);
    if (host) return { kind: "absent", host };
    if (best && (best.first || outside)) return { kind: "forward", to: best.member, model: best.first };
    return { kind: outside ? "unsatisfiable" : "here" };
  }

  /** Other cells' local models that may take this turn, the least loaded first. `name` and `cell` narrow them. */
  lenders(
    policy: Policy,
    self: string,
    who: Who,
    wish: Wish,
    only: { name?: string; cell?: string },
    count: number,
  ): Lender[] {
    const { purpose, needs, label } = wish;
    const all = this.#remember(policy, who, `lenders ${label} ${purpose} ${needs}`, () =>
      this.inside(policy, who, label).flatMap((member) =>
        [...member.catalog.values()]
          .filter(({ listing }) => listing.route === "local" && listing.purpose === purpose && member.cell !== self)
          .filter(
            ({ listing }) => route(routeFacts(member, policy, who, { ...wish, model: listing.name })).kind === "routed",
          )
          .map((offer) => ({ member, offer })),
      ),
    );
    const costOf = ({ member, offer }: Lender): number =>
      member.turns + (member.catalog.get(offer.listing.name)?.loaded ? 0 : coldPenalty);
    const chosen: Lender[] = [];
    while (chosen.length < count) {
      let best: Lender | undefined;
      for (const lender of all) {
        const { cell } = lender.member;
        if ((only.cell ?? cell) !== cell || (only.name ?? lender.offer.listing.name) !== lender.offer.listing.name)
          continue;
        // A cell's first model stands for it, since it lists them in order of preference.
        if (best?.member === lender.member || chosen.some(({ member }) => member.cell === cell)) continue;
        if (!best || (lender.member.turns < costOf(best) && costOf(lender) < costOf(best))) best = lender;
      }
      if (!best) break;
      chosen.push(best);
    }
    return chosen;
  }

  /** A local model that is down has failed, so under `auto` no other cell's vendor stands in for it. */
  #absentHost(policy: Policy, self: Site, who: Who, wish: Wish, live: Candidate | undefined): Member | undefined {
    if (live && !(live.route === "relay" && wish.model === "auto")) return undefined;
    const [model = "", cell] = wish.model.split("@");
    const { purpose, needs, degrade, label } = wish;
    return this.#remember(
      policy,
      who,
      `absent ${label} ${purpose} ${needs} ${degrade} ${self.tier} ${!live} ${wish.model}`,
      () => {
        const present = new Set(this.inside(policy, who, label).map((member) => member.cell));
        return [...this.#members.all(), ...this.#members.lost()].find((member) => {
          if (present.has(member.cell) || (cell ?? member.cell) !== member.cell) return false;
          const first = firstOn(member, policy, self, who, { ...wish, model });
          return first && (!live || first.route === "local");
        });
      },
    );
  }

  /** Load chooses a cell and never a model: all options lead to the same one, or else to a refusal that says why. */
  #options(policy: Policy, self: Site, who: Who, wish: Wish, wanted: Candidate | undefined): Option[] {
    const { model, purpose, needs, degrade, label } = wish;
    const key = `place ${label} ${purpose} ${needs} ${degrade} ${self.tier} ${wanted?.route} ${wanted?.model} ${model}`;
    return this.#remember(policy, who, key, () => {
      const all = this.inside(policy, who, label).map((member): Option => {
        const first = firstOn(member, policy, self, who, wish);
        return { member, first, digest: first && member.catalog.get(first.model)?.digest };
      });
      const leadingTo = ({ model, route }: Candidate): Option[] =>
        all.filter(({ first }) => first?.model === model && first.route === route);
      const leader = (wanted ? leadingTo(wanted) : all).toSorted(byMerit)[0];
      if (!leader?.first) return wanted ? [] : all;
      // Vectors from two bundles cannot be compared, whatever they are called.
      const digest = (wanted && self.catalog.get(wanted.model)?.digest) || leader.digest;
      return leadingTo(leader.first).filter((option) => purpose === "chat" || option.digest === digest);
    });
  }

  #remember<Value>(policy: Policy, who: Who, question: string, answer: () => Value): Value {
    if (policy !== this.#policy || this.#members.shape !== this.#shape || this.#remembered.size > maxRemembered) {
      this.#remembered.clear();
      [this.#policy, this.#shape] = [policy, this.#members.shape];
    }
    const clearance = memberOf(policy.workspaces.get(who.workspace), who)?.clearance;
    // A model's name is the caller's own text.
    if (question.length > maxQuestionChars) return answer();
    const key = `${who.workspace}\n${clearance ?? ""}\n${question}`;
    if (!this.#remembered.has(key)) this.#remembered.set(key, answer());
    return this.#remembered.get(key) as Value;
  }
}

/** The stricter of the two cells' tiers holds. */
function firstOn(member: Member, policy: Policy, self: Site, who: Who, wish: Wish): Candidate | undefined {
  const plan = route(routeFacts(self.tier === "full" ? member : { ...member, tier: "sovereign" }, policy, who, wish));
  return plan.kind === "routed" ? plan.candidates[0] : undefined;
}

/** The model that was asked for, then a local one, then by the cell's name, so that every cell chooses alike. */
function byMerit(one: Option, other: Option): number {
  const rank = ({ first }: Option): number => (!first ? 3 : first.degraded ? 2 : first.route === "relay" ? 1 : 0);
  return rank(one) - rank(other) || (one.member.cell < other.member.cell ? -1 : 1);
}
