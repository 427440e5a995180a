import type { Proposal } from "../changes/change.ts";
import type { Known } from "../changes/grounding.ts";
import { reviewedOf } from "../changes/patch.ts";
import type { SessionMessage } from "../session/parts.ts";
import { Fault } from "../turn/notice.ts";
import type { Outputs } from "./completion.ts";
import type { Step } from "./definition.ts";

/** Why a member's result cannot be the step's artifact, if so. It may be shown to the model. */
export function problemWithArtifact(
  kind: Step["artifact"],
  text: string,
  outputs: Outputs,
  attached?: Known,
): string | undefined {
  try {
    if (kind === "change") reviewedOf(proposalOf(text, outputs), attached);
    return undefined;
  } catch (error) {
    if (error instanceof Fault) return error.message;
    throw error;
  }
}

export function attachedTo({ parts }: SessionMessage): Known {
  return new Map(parts.flatMap((part) => (part.type === "file" ? [[part.name.replace(/^\.\//, ""), part.text]] : [])));
}

/** The diff is the output `patch` or `diff`, or else the whole answer. */
export function proposalOf(text: string, { title, summary = "", build = "", patch, diff }: Outputs): Proposal {
  const [heading] = (title ?? summary).trim().split("\n", 1);
  return {
    title: heading?.slice(0, 200) || "A council's change",
    summary: summary.slice(0, 20_000),
    build: build.slice(0, 20_000),
    diff: patch ?? diff ?? text,
    files: [],
    findings: [],
    evidence: [],
  };
}
