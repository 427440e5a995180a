/** Counted over the passages that one reader may read, so that no hidden document moves a result. */
export type Statistics = { passages: number; words: number; holding: Map<string, number> };

/** `terms` are parted by spaces. `similarity` is the cosine with the query, where both have a vector. */
export type Candidate = { id: number; terms: string; similarity?: number | undefined };

const k1 = 0.9;
const b = 0.4;

/** What two words of the query earn for standing side by side, as a share of the commoner one's weight. */
const pairShare = 0.3;

const vectorShare = 0.3;

export function weightOf({ passages, holding }: Statistics, term: string): number {
  const count = holding.get(term) ?? 0;
  return Math.log(1 + (passages - count + 0.5) / (count + 0.5));
}

/** BM25 and the cosine, each scaled to its best, in a weighted sum. Best first. */
export function ranked<Each extends Candidate>(
  candidates: Each[],
  query: string[],
  statistics: Statistics,
): (Each & { score: number })[] {
  const lexical = candidates.map(({ terms }) => bm25(` ${terms} `, query, statistics));
  const best = Math.max(...lexical, Number.MIN_VALUE);
  const cosines = candidates.flatMap(({ similarity }) => similarity ?? []);
  const nearest = Math.max(...cosines, Number.MIN_VALUE);
  return candidates
    .map((each, at) => {
      const words = (lexical[at] as number) / best;
      // A passage that still waits for its vector is judged by its words alone.
      const meaning = each.similarity === undefined ? words : Math.max(0, each.similarity) / nearest;
      return { ...each, score: (1 - vectorShare) * words + vectorShare * meaning };
    })
    .filter(({ score }) => score > 0)
    .sort((one, other) => other.score - one.score || one.id - other.id);
}

function bm25(padded: string, query: string[], statistics: Statistics): number {
  const damping = k1 * (1 - b + (b * countOf(padded, " ")) / (statistics.words / statistics.passages || 1));
  let score = 0;
  for (const [at, term] of query.entries()) {
    const count = query.indexOf(term) === at ? countOf(padded, ` ${term} `) : 0;
    if (count === 0) continue;
    const [weight, next] = [weightOf(statistics, term), query[at + 1]];
    score += (weight * count * (k1 + 1)) / (count + damping);
    if (next && padded.includes(` ${term} ${next} `)) score += pairShare * Math.min(weight, weightOf(statistics, next));
  }
  return score;
}

function countOf(text: string, part: string): number {
  let count = 0;
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + 1)) count++;
  return count;
}
