// Models propose, and this decides. It is a function of the definition and of what was said, so it can be replayed.
import { Fault, notice } from "../turn/notice.ts";
import type { Step } from "./definition.ts";
import type { Floor, Said } from "./floor.ts";
import { type Council, type Phase, runPhase } from "./phase.ts";
import { isAssigned, type Seat } from "./preflight.ts";

/** `verified` is absent without a verifier, and where it gave no verdict. */
type Finding = Said & { verified?: boolean | undefined };

type StepResult = { said: Finding[]; warnings: string[]; reply?: Said | undefined; declined?: boolean };

/** It holds keys and not words, so the content stays in one place. */
export type Conclusion = {
  declined: boolean;
  summary: string[];
  artifacts: { step: string; key: string; kind: "text" | "change"; id?: string | undefined }[];
  dissent: string[];
  warnings: string[];
  confidence: "verified" | "unverified" | "doubted";
};

export async function conduct(floor: Floor, council: Council): Promise<Conclusion> {
  const { steps } = council.definition;
  const results = new Map<Step, StepResult>();
  const [rounds, repeats, turns] = [new Map<Step, number>(), new Map<Step, number>(), new Map<string, number>()];
  const next = <Key>(counts: Map<Key, number>, key: Key): number =>
    counts.set(key, (counts.get(key) ?? 0) + 1).get(key) as number;
  let [phases, previous] = [0, undefined as Step | undefined];
  const numbered = (phase: Omit<Phase, "number">): Phase => ({ ...phase, number: ++phases });

  for (let at = 0; at < steps.length; at++) {
    const step = steps[at] as Step;
    const transcript = transcriptFor(step, previous, results);
    const speakers = speakersOf(step, council.seats, turns.get(step.roles.join()) ?? 0);
    const phase = numbered({ step, round: next(rounds, step), speakers, transcript });
    const result = await deliberate(floor, council, phase, numbered);
    const mayRepeat = step.repeat !== undefined && next(repeats, step) < step.repeat.max;
    const shortfall = shortfallOf(step, result);
    // Work that has changed something is never started over.
    if (shortfall && (!mayRepeat || result.changed))
      throw new Fault(
        notice("model_unavailable", shortfall, { recovery: "Run it again, or give the role a stronger member." }),
      );
    // A failure does not pass the turn on, or a vendor could follow a local member.
    if (step.mode === "RoundRobinSingle" && !shortfall) next(turns, step.roles.join());
    if (step.checkpoint && !shortfall)
      Object.assign(result, await consult(floor, phase, step.roles.length > 0 ? result.said : transcript));
    results.set(step, result);
    previous = step;
    const unmet = shortfall !== undefined || result.declined || !untilMet(step, result);
    if (unmet && mayRepeat) at = steps.findIndex(({ id }) => id === (step.repeat?.from ?? step.id)) - 1;
    else if (result.declined) break;
    else if (unmet && step.repeat?.until)
      result.warnings.push(`${step.id}: Its condition was not met in ${step.repeat.max} rounds.`);
  }
  return conclusionOf(council, results);
}

function transcriptFor({ sees }: Step, previous: Step | undefined, results: Map<Step, StepResult>): Said[] {
  const visible = (step: Step): boolean =>
    sees[0] === "all" || sees.includes(step.id) || (sees[0] === "previous" && step === previous);
  return [...results].flatMap(([step, { said, reply }]) => (visible(step) ? [...said, ...(reply ? [reply] : [])] : []));
}

function speakersOf(step: Step, seats: Seat[], turn: number): Seat[] {
  const own = step.roles.flatMap((role) => seats.filter((seat) => seat.role === role));
  const seated = own.filter(({ standby }) => !standby);
  if (step.mode === "AssignedModelSingle") return own.filter((seat) => isAssigned(step, seat));
  if (step.mode === "LeaderSingle") return seated.slice(0, 1);
  return step.mode === "RoundRobinSingle" && seated.length > 0 ? [seated[turn % seated.length] as Seat] : seated;
}

type Deliberated = StepResult & { roles: string[]; changed: boolean };

async function deliberate(
  floor: Floor,
  council: Council,
  phase: Phase,
  numbered: (phase: Omit<Phase, "number">) => Phase,
): Promise<Deliberated> {
  const { step } = phase;
  const result: Deliberated = { said: [], roles: [], warnings: [], changed: false };
  for (const { seat, said, problem, changed } of await runPhase(floor, council, phase)) {
    result.changed ||= changed;
    const warn = (warning: string | undefined): void =>
      void result.warnings.push(`${step.id}: ${seat.name}: ${warning}`);
    if (!said) {
      warn(problem);
      continue;
    }
    // Only what is valid is put to the verifier, so that none can make anything so.
    const verified = step.verifier && (await verify(floor, council, numbered(verifying(council, phase, said))));
    if (step.verifier && !verified)
      warn(verified === false ? "The verifier did not pass it." : "The verifier gave no verdict.");
    if (step.verifier?.advisory === false && !verified) continue;
    result.said.push({ ...said, verified });
    result.roles.push(seat.role);
  }
  return result;
}

const verdicts = { verdict: { oneOf: ["pass", "fail"], optional: false }, reason: { optional: true } };

function verifying({ seats }: Council, { step, round }: Phase, said: Said): Omit<Phase, "number"> {
  const { role, prompt } = step.verifier as NonNullable<Step["verifier"]>;
  const check: Step = {
    ...step,
    roles: [role],
    mode: "LeaderSingle",
    prompt: `Check the work above. ${prompt}`,
    outputs: verdicts,
    tools: [],
    requiredTools: [],
    artifact: undefined,
  };
  return { step: check, round, speakers: speakersOf(check, seats, 0), transcript: [said], verifies: said.key };
}

async function verify(floor: Floor, council: Council, phase: Phase): Promise<boolean | undefined> {
  const [contribution] = await runPhase(floor, council, phase);
  return contribution?.said && contribution.said.outputs.verdict === "pass";
}

function shortfallOf({ id, roles, mode, quorum }: Step, result: Deliberated): string | undefined {
  const short = mode.startsWith("AllMembers")
    ? roles.some((role) => result.roles.filter((each) => each === role).length < quorum)
    : roles.length > 0 && result.said.length === 0;
  return short ? [`The step ${id} has too few valid results.`, ...result.warnings].join("\n") : undefined;
}

async function consult(
  floor: Floor,
  { number, step }: Phase,
  about: Said[],
): Promise<Pick<StepResult, "reply" | "declined">> {
  const key = `${number}.person`;
  const { status, answer: text, label, sources } = await floor.ask(key, step, about);
  const reply =
    text === undefined
      ? undefined
      : { key, step: step.id, by: "a person", text, outputs: {}, label, sources, receipt: null };
  return { reply, declined: status !== "approved" && status !== "answered" };
}

/** With no condition of any kind, a step repeats as often as it may. */
function untilMet({ repeat, checkpoint, verifier }: Step, { said }: StepResult): boolean {
  if (!repeat?.until) return !repeat || checkpoint !== undefined || verifier?.advisory === false;
  return said.every(({ outputs }) =>
    Object.entries(repeat.until ?? {}).every(([name, value]) => outputs[name] === value),
  );
}

function conclusionOf({ definition }: Council, results: Map<Step, StepResult>): Conclusion {
  const all = [...results];
  const declined = all.some(([, result]) => result.declined);
  const spoken = all.filter(([step]) => step.roles.length > 0);
  const { said = [] } = (spoken.find(([step]) => step.id === definition.result) ?? spoken.at(-1))?.[1] ?? {};
  // A verdict's first choice is assent.
  const dissents = (step: Step, { outputs: { verdict } }: Said): boolean =>
    verdict !== undefined && verdict !== (step.outputs.verdict?.oneOf?.[0] ?? verdict);
  return {
    declined,
    summary: said.map(({ key }) => key),
    artifacts: declined
      ? []
      : all.flatMap(([{ id, artifact }, result]) =>
          artifact ? result.said.map(({ key }) => ({ step: id, key, kind: artifact })) : [],
        ),
    dissent: all.flatMap(([step, result]) => result.said.flatMap((each) => (dissents(step, each) ? each.key : []))),
    warnings: all.flatMap(([, { warnings }]) => warnings),
    confidence: said.some(({ verified }) => verified === false)
      ? "doubted"
      : said.length > 0 && said.every(({ verified }) => verified)
        ? "verified"
        : "unverified",
  };
}
