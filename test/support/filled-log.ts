import type { Receipt } from "../../cells/proof/receipt.ts";
import type { JournalEntry } from "../../cells/turn/ports.ts";
import { policyEvidence } from "../../services/proof/policy-evidence.ts";
import { newId, saltedDigest } from "../../services/store/ids.ts";
import type { Store } from "../../services/store/store.ts";
import { legal } from "./cell.ts";
import { ask, hello, localEntry, memoryCell, scriptedModel, vendorEntry } from "./scripted.ts";

export const firstMs = Date.parse("2026-03-01T00:00:00Z");

/** Real turns of every user in every workspace: local, relayed, degraded, failed and refused, under each label. */
export async function sampleTurns(store: Store, workspaceIds: string[], users: string[]) {
  const members = users.map((user, at) => ({
    user,
    role: at ? "member" : "owner",
    clearance: at % 2 ? "internal" : "secret",
  }));
  const workspaces = workspaceIds.map((id, at) => ({ ...legal, id, members, tier: at % 2 ? "sovereign" : "full" }));
  const [answers, fails] = [scriptedModel(hello), scriptedModel(["model_unavailable"])];
  const models = [vendorEntry("vendor", answers), localEntry("small", answers), localEntry("broken", fails)];
  const { cell, journal } = memoryCell(
    models.map((entry) => ({ ...entry, digest: saltedDigest("").sha256 })),
    { tier: "full" },
    { workspaces },
  );
  await store.keepEvidence(policyEvidence(cell.policy()));
  for (const workspace of workspaceIds) {
    for (const user of users) {
      const principal = await store.principalOf(workspace, user);
      for (const model of ["auto", "vendor", "small"])
        for (const declaredLabel of [undefined, "confidential"])
          await ask(cell, "Write to eva@example.org", model, { principal, declaredLabel });
      await ask(cell, "Hello", "broken", { principal });
    }
  }
  return journal.closed;
}

/** Commits `count` receipts, a second apart: the samples in a scattered order, each with its own id, digests and usage. */
export async function fillLog(store: Store, samples: JournalEntry[], count: number, from = 0, aCommit = 2000) {
  const receipts: Receipt[] = samples.map(({ statement }) => JSON.parse(statement));
  const entryAt = (at: number): JournalEntry => {
    const pick = (at * 7919) % samples.length;
    const [sample, { subject, predicate, ...types }] = [samples[pick]!, receipts[pick]!];
    const [id, atMs] = [`${predicate.cell}.${newId()}`, firstMs + at * 1000];
    const usage = { inputTokens: at % 4001, cachedTokens: 0, outputTokens: at % 997 };
    const statement = JSON.stringify({
      ...types,
      subject: subject.map(({ name }) => ({ name, digest: { sha256: saltedDigest(id).sha256 } })),
      predicate: { ...predicate, id, startedAtMs: atMs, endedAtMs: atMs + (at % 900), usage },
    });
    return { ...sample, id, atMs, usage, statement };
  };
  let committing: Promise<unknown> | undefined;
  for (let done = 0; done < count; done += aCommit) {
    const closed = Array.from({ length: Math.min(aCommit, count - done) }, (_, at) => entryAt(from + done + at));
    await committing;
    committing = store.changeTurns("filler", { opened: [], closed, discarded: [] });
  }
  await committing;
}
