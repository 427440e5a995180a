import { z } from "zod";
import { explainRefusal } from "../policy/explain.ts";
import { routeSchema } from "../policy/facts.ts";
import { route } from "../policy/route.ts";
import { grantFor } from "../tools/grant.ts";
import type { Sampling } from "../turn/model.ts";
import type { Cell } from "../turn/ports.ts";
import { plainName, routeFacts, type Site, siteOf, type Who } from "../turn/site.ts";
import type { Definition, Runtime, Step } from "./definition.ts";

export const seatSchema = z.object({
  name: z.string(),
  role: z.string(),
  model: z.string(),
  host: z.string().nullable().describe("A cell or a provider."),
  route: routeSchema,
  standby: z.boolean(),
  absent: z.string().optional().describe("Why it takes no part."),
});

export type Seat = z.output<typeof seatSchema> & Omit<Runtime, "model"> & { prompt: string; sampling?: Sampling };

export const preflightSchema = z.object({
  ready: z.boolean(),
  problems: z.array(z.string()),
  members: z.array(seatSchema),
});

export type Preflight = { seats: Seat[]; problems: string[] };

/** `forbidden` is the policy's word for this label, and `unready` anything that an operator would have to mend. */
type Place = Pick<Seat, "model" | "host" | "route"> & { forbidden?: string | undefined; unready?: string | undefined };

/** Finds each member's model, and all that would keep the workflow from running. It calls no model. */
export function preflight(cell: Cell, who: Who, label: string, definition: Definition): Preflight {
  const { classes, roles, steps } = definition;
  const places = placesOf(cell, who, label);
  const [seats, problems] = [[] as Seat[], [] as string[]];
  for (const name of new Set(
    steps.flatMap((step) => [...step.roles, ...(step.verifier ? [step.verifier.role] : [])]),
  )) {
    const role = roles[name] as Definition["roles"][string];
    for (const [at, { optional, class: own, prompt = role.prompt, ...member }] of role.members.entries()) {
      const { model: wanted = "auto", ...rest } = { ...classes[role.class ?? ""], ...classes[own ?? ""], ...member };
      const { forbidden, unready, ...place } = find(places, wanted);
      // With few models, `auto:N` comes round to one that the role already has.
      if (wanted.startsWith("auto:") && seats.some((seat) => seat.role === name && seat.model === place.model))
        continue;
      const seat = {
        ...rest,
        ...place,
        name: member.name ?? `${name}-${at + 1}`,
        role: name,
        prompt,
        absent: forbidden ?? unready,
      };
      if (!forbidden && unready && !optional && !member.standby) problems.push(`${seat.name}: ${unready}`);
      seats.push(seat);
    }
  }
  const { grants = [], members = [] } = cell.policy().workspaces.get(who.workspace) ?? {};
  for (const step of steps) {
    for (const tool of step.requiredTools)
      if (!grantFor(grants, tool)) problems.push(`${step.id}: The workspace does not grant ${tool}.`);
    const { approvers } = step.checkpoint ?? {};
    if (
      approvers &&
      ![...members].some(
        ([user, { groups }]) => user !== who.user && approvers.some((name) => name === user || groups.includes(name)),
      )
    )
      problems.push(`${step.id}: No other member of the workspace is among its approvers.`);
    problems.push(...shortfallsOf(step, seats, problems));
  }
  return { seats, problems };
}

export function isAssigned({ member }: Step, { name, model, host }: Seat): boolean {
  return member === name || member === plainName(model) || member === `${plainName(model)}@${host}`;
}

function shortfallsOf(step: Step, seats: Seat[], said: string[]): string[] {
  const shortfalls: string[] = [];
  const assigned = seats.filter((seat) => step.roles.includes(seat.role) && isAssigned(step, seat)).length;
  if (step.member !== undefined && assigned !== 1)
    shortfalls.push(`${step.id}: ${step.member} names ${assigned} of the step's members, and must name one.`);
  for (const role of [...step.roles, ...(step.verifier?.advisory === false ? [step.verifier.role] : [])]) {
    const own = seats.filter((seat) => seat.role === role);
    const needed = step.roles.includes(role) ? step.quorum : 1;
    if (
      own.filter(({ absent }) => !absent).length >= needed ||
      own.some(({ name, absent }) => said.includes(`${name}: ${absent}`))
    )
      continue;
    shortfalls.push(
      [`${step.id}: It needs ${needed} of the role ${role}.`, ...own.flatMap(({ absent }) => absent ?? [])].join(" "),
    );
  }
  return shortfalls;
}

/** Every chat model that this cell could call, its own first. */
function placesOf(cell: Cell, who: Who, label: string): Place[] {
  const objection = (site: Site, model: string): string | undefined => {
    const facts = routeFacts(site, cell.policy(), who, { model, purpose: "chat", needs: [], degrade: false, label });
    const plan = route(facts);
    return plan.kind === "refused"
      ? explainRefusal({ ...plan, passedOver: plan.passedOver.slice(0, 1) }, facts).message
      : undefined;
  };
  const here = siteOf(cell);
  const own = [...cell.catalog.values()]
    .filter(({ listing }) => listing.purpose === "chat")
    .map(({ listing: { name, route }, runtime, failing }) => ({
      model: name,
      cell: cell.id,
      host: runtime === "llama.cpp" ? cell.id : runtime,
      route,
      forbidden: objection(here, name),
      unready: failing?.() ? `The provider ${runtime} is failing.` : undefined,
    }));
  const others = new Map(
    cell.fabric
      ?.inside(who, label)
      .flatMap((member) => (member.cell === cell.id ? [] : [[member.cell, member] as const])),
  );
  const lent = [...others]
    .sort(([one], [other]) => (one < other ? -1 : 1))
    .flatMap(([host, member]) =>
      [...member.catalog.values()]
        .filter(({ listing }) => listing.purpose === "chat" && listing.route === "local")
        .map(({ listing: { name, route } }) => ({
          model: `${name}@${host}`,
          host,
          route,
          forbidden: objection(member, name),
        })),
    );
  return [...own, ...lent];
}

function find(places: (Place & { cell?: string })[], wanted: string): Place {
  const none = (unready: string): Place => ({ model: wanted, host: null, route: "local", unready });
  const bare = ({ cell: _, ...place }: Place & { cell?: string }): Place => place;
  const [, auto, rank = "1"] = /^(auto)(?::([1-9]\d?))?$/.exec(wanted) ?? [];
  if (auto) {
    const permitted = places.filter(({ forbidden }) => !forbidden);
    const chosen = permitted[(Number(rank) - 1) % permitted.length];
    if (!chosen?.unready)
      return chosen ? bare(chosen) : none(places[0]?.forbidden ?? "There is no chat model for this workspace.");
    const standIn = permitted.find(({ unready, route }) => !unready && (route === "local" || chosen.route === "relay"));
    return bare(standIn ?? chosen);
  }
  const [name, host] = wanted.split("@");
  const found = places.filter(
    (place) => plainName(place.model) === name && (host === undefined || host === place.host || host === place.cell),
  );
  if (found.length > 1)
    return none(`${wanted} is ambiguous. Write ${found.map((place) => `${name}@${place.host}`).join(" or ")}.`);
  return found[0]
    ? bare(found[0])
    : none(`No live cell or provider that may hold this run has the chat model ${wanted}.`);
}
