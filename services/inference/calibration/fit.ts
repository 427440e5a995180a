export type Scored = { confidence: number; right: boolean };

export type Fit = {
  threshold: number;
  examples: number;
  right: number;
  /** The answers that reach the threshold, and how many of those are right. */
  stand: number;
  standRight: number;
  /** The chance that a right answer is more confident than a wrong one. Null unless there are both. */
  separation: number | null;
};

/** Fewer would let a lucky answer or two set a threshold. */
export const fewestStanding = 5;

/** The lowest threshold at which the answers that stand have this precision, or 1 if there is none. */
export function fitThreshold(answers: Scored[], precision: number): Fit {
  const ranked = answers.toSorted((a, b) => b.confidence - a.confidence);
  let [threshold, right] = [1, 0];
  for (const [at, answer] of ranked.entries()) {
    if (answer.right) right++;
    const lastOfEquals = ranked[at + 1]?.confidence !== answer.confidence;
    const enough = at + 1 >= fewestStanding && right / (at + 1) >= precision;
    if (lastOfEquals && enough && answer.confidence > 0) threshold = answer.confidence;
  }
  const standing = answers.filter(({ confidence }) => confidence >= threshold);
  const standRight = standing.filter((answer) => answer.right).length;
  return {
    threshold,
    examples: answers.length,
    right,
    stand: standing.length,
    standRight,
    separation: separationOf(answers),
  };
}

/** The area under the ROC curve. */
export function separationOf(answers: Scored[]): number | null {
  const [good, bad] = [answers.filter(({ right }) => right), answers.filter(({ right }) => !right)];
  let wins = 0;
  for (const one of good) for (const other of bad) wins += (1 + Math.sign(one.confidence - other.confidence)) / 2;
  const pairs = good.length * bad.length;
  return pairs === 0 ? null : Math.round((wins / pairs) * 100) / 100;
}
