import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Embeddings, ModelEvent } from "../../../cells/turn/model.ts";
import { noticeOf } from "../../../cells/turn/notice.ts";
import type { ProgressSchema, StepSchema } from "../../../proto/cloister/inference/v1/inference_pb.ts";
import { encodeEmbeddings, encodeEvent, encodeNotice } from "../../wire/answer.ts";

type Progress = MessageInitShape<typeof ProgressSchema>;

/** What the next frame will carry. */
export class Outbox {
  #progress: Progress[] = [];
  #held: string[] = [];
  #heldChanged = false;

  events(call: number, events: ModelEvent[]): void {
    this.#progress.push({ call, events: events.map(encodeEvent) });
  }

  embeddings(call: number, embeddings: Embeddings): void {
    this.#progress.push({ call, embeddings: encodeEmbeddings(embeddings) });
  }

  failure(call: number, error: unknown): void {
    this.#progress.push({ call, notice: encodeNotice(noticeOf(error)) });
  }

  holding(sessions: string[]): void {
    this.#heldChanged ||= sessions.join() !== this.#held.join();
    this.#held = sessions;
  }

  take(): MessageInitShape<typeof StepSchema> {
    const held = this.#heldChanged && { held: { ids: this.#held } };
    this.#heldChanged = false;
    return { progress: this.#progress.splice(0), ...held };
  }
}
