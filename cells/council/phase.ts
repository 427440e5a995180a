import { type Demands, finalText, outputsAsked, outputsOf, outputsSchema, toolsRun } from "./completion.ts";
import type { Definition, Step } from "./definition.ts";
import type { CallHead, CallMessage, Floor, Order, Said } from "./floor.ts";
import { inLanes, laneOf } from "./lanes.ts";
import type { Seat } from "./preflight.ts";

export type Council = { definition: Definition; seats: Seat[]; task: string; briefs: Record<string, string> };

/** One pass of some members over one step. `transcript` is what they are shown, as it was when the phase began. */
export type Phase = {
  number: number;
  step: Step;
  round: number;
  speakers: Seat[];
  transcript: Said[];
  verifies?: string;
};

/** What came of one seat. `local` is whether a local member has been tried for it, and `changed` whether a tool did more than read. */
export type Contribution = {
  seat: Seat;
  said?: Said | undefined;
  problem?: string | undefined;
  local: boolean;
  changed: boolean;
};

export async function runPhase(floor: Floor, council: Council, phase: Phase): Promise<Contribution[]> {
  const { step, speakers, transcript } = phase;
  const spare = council.seats.filter((seat) => !speakers.includes(seat) && !seat.absent);
  const headOf = (seat: Seat, attempt: CallHead["attempt"], tries: number): CallHead => ({
    key: `${phase.number}.${council.seats.indexOf(seat)}.${tries}`,
    step: step.id,
    round: phase.round,
    member: seat.name,
    lane: laneOf(seat, step, council.definition),
    attempt,
    saw: [],
    verifies: phase.verifies,
  });

  async function speak(seat: Seat, peers: Said[], opening: CallHead["attempt"] = "first"): Promise<Contribution> {
    const local = seat.route === "local";
    if (seat.absent) return { seat, problem: seat.absent, local, changed: false };
    let tries = 0;
    const take = (attempt: CallHead["attempt"], earlier?: CallMessage): Promise<CallMessage> =>
      floor.call(orderOf(council, phase, seat, headOf(seat, attempt, tries++), peers, earlier));
    for (let again = 0; ; again++) {
      const first = await take(again === 0 ? opening : "again");
      const last = first.call.flaw?.kind === "form" && again === 0 ? await take("final_only", first) : first;
      const { flaw } = last.call;
      const changed = first.parts.some((part) => part.type === "tool_result" && part.changed);
      if (!flaw) return { seat, said: saidOf(last, step), local, changed };
      if (changed || flaw.kind === "refusal" || again >= step.retries)
        return { seat, problem: flaw.message, local, changed };
    }
  }

  /** Work that has changed something is never started over, and no vendor follows a local member. */
  async function recovered(failed: Contribution, peers: Said[]): Promise<Contribution> {
    if (failed.said || failed.changed) return failed;
    const at = spare.findIndex(({ role, route }) => role === failed.seat.role && (route === "local" || !failed.local));
    if (at < 0) return failed;
    const next = await recovered(await speak(spare.splice(at, 1)[0] as Seat, peers, "stand_in"), peers);
    return next.said ? next : failed;
  }

  floor.queue(speakers.filter(({ absent }) => !absent).map((seat) => headOf(seat, "first", 0)));
  const chained = step.mode === "AllMembersSequential";
  const together = chained ? [] : await inLanes(speakers, step, council.definition, (seat) => speak(seat, transcript));
  const contributions: Contribution[] = [];
  for (const [at, seat] of speakers.entries()) {
    const peers = chained ? [...transcript, ...contributions.flatMap(({ said }) => said ?? [])] : transcript;
    contributions.push(await recovered(together[at] ?? (await speak(seat, peers)), peers));
  }
  return contributions;
}

function saidOf(message: CallMessage, { outputs }: Demands, text = finalText(message)): Said {
  const { key, step, member: by, sources } = message.call;
  return {
    key,
    step,
    by,
    text,
    outputs: outputsOf(text, outputs),
    label: message.label,
    sources,
    receipt: message.receipt,
  };
}

/** With `earlier`, it is a final-only retry: the member is shown its own work, and gets no tools. */
function orderOf(
  { task, briefs }: Council,
  { step, round }: Phase,
  seat: Seat,
  head: CallHead,
  seen: Said[],
  earlier: CallMessage | undefined,
): Order {
  const fields: Record<string, string> = {
    task,
    role: seat.role,
    round: String(round),
    brief: Object.hasOwn(briefs, seat.role) ? (briefs[seat.role] as string) : "",
  };
  const fill = (template: string): string =>
    template.replace(/\{\{\s*(\w+)\s*\}\}/g, (_, name: string) => fields[name] ?? "").trim();
  const work = earlier?.parts
    .flatMap((part) => (part.type === "tool_result" || part.type === "text" ? part.text : []))
    .join("\n");
  const peers = earlier && work ? [...seen, { ...saidOf(earlier, step, work), by: "your earlier work" }] : seen;
  const schema = earlier && outputsSchema(step.outputs);
  const sections = [
    fill(step.prompt),
    ...seen.flatMap(({ receipt, text }) => (receipt === null ? `A person has said:\n${text}` : [])),
    !earlier && step.requiredTools.length > 0 && `You must call ${step.requiredTools.join(", ")}.`,
    earlier && `An earlier try did not count. ${earlier.call.flaw?.message} Give only your final answer now.`,
    schema
      ? `Answer as a JSON object with the keys ${Object.keys(step.outputs).join(", ")}.`
      : outputsAsked(step.outputs),
  ];
  return {
    ...head,
    saw: peers.map(({ key }) => key),
    seat,
    system: fill(seat.prompt),
    text: sections.filter(Boolean).join("\n\n"),
    peers,
    tools: earlier ? [] : [...step.tools, ...step.requiredTools],
    mode: earlier ? "ask" : step.toolMode,
    documents: step.documents,
    schema,
    demands: step,
    ran: earlier ? toolsRun(earlier) : [],
  };
}
