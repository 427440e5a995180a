// Which of a cascade's answers is kept. The turn and the verifier both ask here.
import { ProofError } from "./proof-error.ts";
import type { Attempt } from "./receipt.ts";

type Weighed = Pick<Attempt, "confidence" | "threshold">;

/** Two models' confidences are on different scales, so each is measured from its own threshold. */
function marginOf({ confidence = 0, threshold = 0 }: Weighed): number {
  return confidence - threshold;
}

export function isConfident(answer: Weighed): boolean {
  return marginOf(answer) >= 0;
}

/** The first that is confident, or else the nearest to its threshold, and of equals the later. */
export function bestOf<Answer extends Weighed>(answers: Answer[]): Answer | undefined {
  return answers.find(isConfident) ?? answers.toSorted((a, b) => marginOf(a) - marginOf(b)).at(-1);
}

/** The attempt whose outcome the caller saw. */
export function shownAttempt(attempts: Attempt[]): Attempt | undefined {
  return attempts.some(({ threshold }) => threshold !== undefined)
    ? attempts.find(({ kept }) => kept)
    : attempts.at(-1);
}

export function checkCascade(attempts: Attempt[]): void {
  if (attempts.every(({ threshold, kept }) => threshold === undefined && !kept)) return;
  if (attempts.some(({ route }) => route !== "local")) throw new ProofError("A cascade called a vendor.");
  const best = bestOf(attempts.filter(({ result, threshold }) => result === "answered" && threshold !== undefined));
  if (attempts.some((attempt) => attempt.kept && attempt !== best))
    throw new ProofError("The answer that a cascade kept does not follow from its confidences.");
}
