import { z } from "zod";
import { clears } from "../policy/labels.ts";
import type { OpenPolicy } from "./policy-proof.ts";
import { ProofError } from "./proof-error.ts";
import type { Receipt } from "./receipt.ts";
import { rulesOf } from "./rules.ts";

const part = z.object({ type: z.enum(["text", "input_text", "file"]), text: z.string() }).transform(({ text }) => text);
const parts = z.array(part.catch(""));
const content = z.union([z.string().transform((text) => [text]), parts]);
const messages = z.array(
  z
    .object({ role: z.enum(["user", "system", "developer"]), content })
    .transform((message) => message.content)
    .catch([]),
);

/** A session's question, or what people wrote in a request of any dialect. */
const written = z.union([
  parts,
  z
    .object({
      messages: messages.catch([]),
      input: z.union([z.string(), messages]).catch(""),
      system: content.catch([]),
      instructions: z.string().catch(""),
    })
    .transform((body) => Object.values(body).flat(2)),
]);

/** A receipt holds no content, so only a disclosed question can show that the cell passed over a marking in it. */
export function checkMarkings(
  { decisions, rules }: Receipt["predicate"],
  input: string,
  { general }: OpenPolicy,
): void {
  const first = decisions.find((decision) => decision.kind === "route" && decision.attempts.length > 0);
  if (!first) return;
  const { label } = first.facts;
  const find = rulesOf(rules).markingFinder(general.labels, general.markings);
  const marked = textsOf(input).reduce((highest, text) => find(text, highest), label);
  if (!clears(general.labels, label, marked))
    throw new ProofError(`The question is marked ${marked}, and the turn was routed as ${label}.`);
}

function textsOf(input: string): string[] {
  try {
    return written.parse(JSON.parse(input.replace(/^\ufeff/, "")));
  } catch {
    return [];
  }
}
