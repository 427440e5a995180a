import { z } from "zod";
import { type SessionMessage, textOf } from "../session/parts.ts";
import { plainName } from "../turn/site.ts";
import { finalText } from "./completion.ts";
import { attempts, byKey, type CallMessage } from "./floor.ts";
import { seatSchema } from "./preflight.ts";
import { resultOf, resultSchema } from "./result.ts";
import { type CouncilSession, runStatuses } from "./state.ts";

const call = z.object({
  key: z.string(),
  step: z.string(),
  round: z.int(),
  member: z.string(),
  lane: z.string(),
  attempt: z.enum(attempts),
  saw: z.array(z.string()).describe("The keys of the calls whose words it was shown."),
  verifies: z.string().optional(),
  status: z.enum(["queued", "running", "waiting", "valid", "invalid"]),
  problem: z.string().optional(),
  text: z.string().optional(),
  receipt: z.string().nullable().optional(),
});

/** It holds no content, so an operator may see it too. */
export const runListingSchema = z.object({
  id: z.string(),
  council: z.string(),
  version: z.int().nullable(),
  status: z.enum(runStatuses),
  label: z.string(),
  finishedCalls: z.int(),
  runningCalls: z.int(),
  queuedCalls: z.int(),
  createdAtMs: z.int(),
  updatedAtMs: z.int(),
});

export const runSchema = runListingSchema.extend({
  task: z.string().nullable(),
  withheld: z.boolean().describe("The caller may no longer read something that it drew on, so it shows no words."),
  members: z.array(seatSchema),
  calls: z.array(call).describe("In the workflow's order, whichever finished first."),
  decision: z.string().nullable().describe("What it waits for."),
  result: resultSchema.nullable(),
  error: z.object({ code: z.string(), message: z.string(), recovery: z.string() }).nullable(),
  receipt: z.string().nullable().describe("Once it has ended. Its bundle holds every member's receipt."),
});

export type RunListing = z.output<typeof runListingSchema>;
export type RunView = z.output<typeof runSchema>;

export function listingOf({
  id,
  state: { council, label },
  length,
  createdAtMs,
  updatedAtMs,
}: CouncilSession): RunListing {
  const { name, version, status, open, queue } = council;
  const counts = {
    finishedCalls: length - 1,
    runningCalls: status === "running" ? Object.keys(open).length : 0,
    queuedCalls: queue.length,
  };
  return { id, council: name, version, status, label: label as string, ...counts, createdAtMs, updatedAtMs };
}

export function viewOf(session: CouncilSession, [task, ...messages]: SessionMessage[], withheld: boolean): RunView {
  const { council } = session.state;
  const { status, open, queue, conclusion, notice } = council;
  const calls = new Map(messages.map((message) => [message.id, message as CallMessage]));
  const finished = [...calls.values()].map((message) => {
    const { flaw, sources: _, ...head } = message.call;
    const words = withheld ? {} : { problem: flaw?.message, text: finalText(message) };
    return { ...head, status: flaw ? ("invalid" as const) : ("valid" as const), ...words, receipt: message.receipt };
  });
  const begun = Object.values(open).map(({ saved: _, asks, ...head }) => ({
    ...head,
    status: asks || status !== "running" ? ("waiting" as const) : ("running" as const),
  }));
  return {
    ...listingOf(session),
    task: withheld || !task ? null : textOf(task),
    withheld,
    members: council.seats.map((seat) => seatSchema.parse({ ...seat, model: plainName(seat.model) })),
    calls: [...finished, ...begun, ...queue.map((head) => ({ ...head, status: "queued" as const }))].sort(byKey),
    decision: status === "waiting" ? (council.decision ?? null) : null,
    result: conclusion && !withheld ? resultOf(council, conclusion, calls) : null,
    error: notice && !withheld ? notice : null,
    receipt: council.receipt ?? null,
  };
}
