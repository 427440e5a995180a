import { hash } from "node:crypto";
import type { Proceedings } from "../../cells/council/proceedings.ts";
import { knowledgeLimits } from "../../cells/knowledge/entry.ts";
import { Fault, noticeKinds } from "../../cells/turn/notice.ts";
import { propose } from "./curating.ts";
import type { KnowledgeParts } from "./finding.ts";

/** What people said at a run's `contribute` checkpoints becomes candidates of theirs, once however often it is called. */
export async function proposeContributions(parts: KnowledgeParts, { session }: Proceedings): Promise<void> {
  for (const asked of Object.values(session.state.council.asked)) {
    const {
      kind,
      status,
      question = "",
      answer,
      decidedBy,
      label,
      sources,
    } = (await parts.store.findDecision(asked)) ?? {};
    if (kind !== "contribute" || status !== "answered" || !answer || !decidedBy) continue;
    const groups = decidedBy === session.user ? session.state.council.groups : undefined;
    const author = { ...(await parts.store.principalOf(session.workspace, decidedBy)), groups };
    for (const [at, piece] of piecesOf(answer, knowledgeLimits.chars - question.length - 1).entries()) {
      const id = hash("sha256", `${asked} ${at}`).slice(0, 29);
      const proposal = { id, text: `${question}\n${piece}`, by: "person" as const, label, origins: sources };
      // A contributor who has left, or a full workspace, is no reason to lose the run's result.
      await propose(parts, author, proposal).catch((error: unknown) => {
        if (!(error instanceof Fault) || noticeKinds[error.notice.code].status >= 500) throw error;
      });
    }
  }
}

/** Parted at spaces where there are any. */
function piecesOf(text: string, chars: number): string[] {
  return text.match(new RegExp(`\\S[^]{0,${chars - 1}}(?=\\s|$)|\\S{1,${chars}}`, "g")) ?? [];
}
