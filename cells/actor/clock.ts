/** Time as an actor sees it. */
export interface Clock {
  nowMs(): number;
  /** Runs `act` once, later. Returns what cancels it. */
  after(delayMs: number, act: () => void): () => void;
}
