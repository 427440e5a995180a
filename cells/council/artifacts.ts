import type { Outputs } from "./completion.ts";
import type { Step } from "./definition.ts";

/** Why a member's result cannot be the step's artifact, if so. It may be shown to the model. */
export function problemWithArtifact(_kind: Step["artifact"], _text: string, _outputs: Outputs): string | undefined {
  return undefined;
}
