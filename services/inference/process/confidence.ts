/** The geometric mean of the tokens' probabilities, to four places. An answer that was cut short has none. */
export function confidenceOf(logProbabilities: number[], cause: "stop" | "length"): number {
  if (cause === "length" || logProbabilities.length === 0) return 0;
  const mean = logProbabilities.reduce((sum, each) => sum + each, 0) / logProbabilities.length;
  return Math.round(Math.exp(mean) * 1e4) / 1e4 || 0;
}
