// What `cloister/verify` gives to other programs. Nothing below it needs Node.js.
import { ProofError } from "./proof-error.ts";
import { storyOf } from "./story.ts";
import { type Demands, type Verified, verifyBundle } from "./verify.ts";

export type Verdict = ({ verified: true; story: string[] } & Verified) | { verified: false; reason: string };

/** `bundle` and `trust` are parsed JSON. A bundle that fails is an answer, and not an exception. */
export function verify(bundle: unknown, trust: unknown, demands?: Demands): Verdict {
  try {
    const verified = verifyBundle(bundle, trust, demands);
    return { verified: true, ...verified, story: storyOf(verified) };
  } catch (error) {
    if (error instanceof ProofError) return { verified: false, reason: error.message };
    throw error;
  }
}
