import { utc } from "../../cells/proof/story.ts";
import type { Problem } from "./checker.ts";
import type { Finding } from "./examination.ts";

export const numberOf = (count: number): string => count.toLocaleString("en-US");

function problemInWords({ position, line, reason }: Problem): string {
  const place = [
    position !== undefined && `Leaf ${position}`,
    line !== undefined && `${position === undefined ? "Line" : "line"} ${line}`,
  ];
  return [place.filter(Boolean).join(", "), reason].filter(Boolean).join(": ");
}

/** What a finding shows, and what it does not. */
export function findingInWords(finding: Finding): string[] {
  const { verified, scope, from, leaves, checkpoint, keptCheckpoints, problems, problemCount } = finding;
  const more = problemCount - problems.length;
  if (!verified || !checkpoint)
    return [...problems.map(problemInWords), ...(more > 0 ? [`And ${numberOf(more)} more.`] : [])];
  const { origin, size, root, witnesses } = checkpoint;
  const covered = {
    whole: `All ${numberOf(leaves)} leaves of ${origin} add up to its signed checkpoint.`,
    tail: `The ${numberOf(leaves)} leaves of ${origin} from position ${from} on add up to its signed checkpoint. Earlier ones were not seen.`,
    lines: `Each of these ${numberOf(leaves)} leaves is in the signed log ${origin}. A filtered export cannot show that none was left out.`,
  };
  return [
    covered[scope],
    "Every decision follows from its facts, and agrees with the policy.",
    ...finding.restores.map(
      ({ size, atMs }, at) =>
        `Epoch ${at + 2} began at ${utc.format(atMs)} UTC, when the log was restored from a backup of ${numberOf(size)} leaves. What it had recorded after those is not in it.`,
    ),
    `Checkpoint: size ${size}, root ${root}${witnesses.length > 0 ? `, cosigned by ${witnesses.join(", ")}` : ""}.`,
    keptCheckpoints.length > 0
      ? `The log extends ${keptCheckpoints.join(", ")}.`
      : "No checkpoint kept elsewhere was given, so a log that was cut or rewritten and signed again would pass.",
  ];
}
