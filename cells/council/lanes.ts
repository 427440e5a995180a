import type { Definition, Step } from "./definition.ts";
import type { Seat } from "./preflight.ts";

const defaultLanes = 4;

/** Hosts are never merged. Only with the workflow's leave is one split, into its CPU and its GPU. */
export function laneOf({ host, road }: Seat, step: Step, definition: Definition): string {
  const split = step.allowParallelHardwareRoads ?? definition.allowParallelHardwareRoads;
  return split && road ? `${host}/${road}` : String(host);
}

/** Works each lane's queue in order while the lanes advance together, and returns when all have ended. */
export async function inLanes<Result>(
  seats: Seat[],
  step: Step,
  definition: Definition,
  work: (seat: Seat) => Promise<Result>,
): Promise<Result[]> {
  const queues = new Map<string, Seat[]>();
  for (const seat of seats) {
    const lane = laneOf(seat, step, definition);
    queues.set(lane, [...(queues.get(lane) ?? []), seat]);
  }
  const results = new Map<Seat, Promise<Result>>();
  async function drain(queue: Seat[]): Promise<void> {
    for (let seat = queue.shift(); seat; seat = queue.shift()) {
      const result = work(seat);
      results.set(seat, result);
      // A member that waits for a person holds up no other.
      await result.catch(() => {});
    }
  }
  const widthOf = ([first]: Seat[]): number =>
    step.mode === "AllMembersParallel"
      ? (new Map(Object.entries(definition.lanes)).get(String(first?.host)) ?? defaultLanes)
      : 1;
  await Promise.all(
    [...queues.values()].flatMap((queue) => Array.from({ length: widthOf(queue) }, () => drain(queue))),
  );
  const ordered: Result[] = [];
  for (const seat of seats) ordered.push(await (results.get(seat) as Promise<Result>));
  return ordered;
}
