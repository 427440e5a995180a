import type { CellFrame } from "../../../proto/cloister/inference/v1/inference_pb.ts";

/** A loaded model. `accept` and `cancel` may be called during a step, and take effect by the next. */
export interface Engine {
  readonly busy: boolean;
  accept(frame: CellFrame["kind"]): void;
  cancel(call: number): void;
  /** Does a bounded amount of work. `flush` sends what the outbox holds, as one frame. */
  step(flush: () => void): Promise<void>;
}
