// A tick is one council run, and its valid calls are the proposals.
import { outputsOf } from "../council/completion.ts";
import type { Runtime } from "../council/definition.ts";
import type { RunView } from "../council/view.ts";
import type { Proposal, Rules, State } from "./resolver.ts";

/** The actors that models play. `brief` is all that one is told of the world. */
export type Cast<World> = {
  classes: Record<string, Runtime>;
  roles: Record<string, { class: string; prompt: string }>;
  /** What an actor's answer calls its move. */
  output: string;
  brief(world: World, actor: string): string;
};

export type Scene = {
  request: { yaml: string; task: string; briefs: Record<string, string> };
  proposalsIn(run: Pick<RunView, "members" | "calls">): Proposal[];
};

/** The actors share a step, and so its choices. The resolver rejects one that is only another's. */
export function sceneOf<World>(rules: Rules<World>, cast: Cast<World>, { tick, world }: State<World>): Scene {
  const legal = rules.legal(world);
  const actors = Object.keys(cast.roles).filter((actor) => legal[actor]?.length);
  const oneOf = [...new Set(actors.flatMap((actor) => legal[actor] ?? []))];
  const outputs = { [cast.output]: { oneOf, optional: false } };
  const step = { id: "tick", roles: actors, mode: "AllMembersParallel", sees: "none", prompt: "{{brief}}", outputs };
  return {
    request: {
      yaml: JSON.stringify({ classes: cast.classes, roles: cast.roles, steps: [step] }),
      task: `Tick ${tick} of ${rules.name}.`,
      briefs: Object.fromEntries(actors.map((actor) => [actor, cast.brief(world, actor)])),
    },
    proposalsIn: ({ members, calls }) =>
      calls.flatMap(({ member, status, text = "" }) => {
        const actor = members.find(({ name }) => name === member)?.role;
        const move = outputsOf(text, outputs)[cast.output];
        return status === "valid" && actor && move ? { actor, tick, move } : [];
      }),
  };
}
