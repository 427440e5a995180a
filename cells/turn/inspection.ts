import { type Clearance, clearForLocal, clearForRelay, withSecondOpinion } from "../guard/clear.ts";
import { type Findings, findIn } from "../guard/findings.ts";
import type { Intercept } from "../guard/intercept.ts";
import type { Candidate } from "../policy/facts.ts";
import { clears } from "../policy/labels.ts";
import type { Workspace } from "../policy/policy.ts";
import { insidePin } from "../policy/residency.ts";
import { finderOf, interceptFor } from "../workspace/masking.ts";
import type { Contents } from "./contents.ts";
import { Fault, notice } from "./notice.ts";
import { openRecord } from "./record.ts";
import type { Turn } from "./turn.ts";

/** The content guards of one round-trip. Its text is scanned when first needed, and once. */
export class Inspection<Request> {
  readonly contents: Contents<Request>;
  readonly #turn: Turn;
  #findings: Findings | undefined;

  constructor(turn: Turn, contents: Contents<Request>) {
    this.#turn = turn;
    this.contents = contents;
  }

  /** The labels that policy gives to the kinds of value in the request. */
  labelsOfValues(): string[] {
    const { raising } = this.#turn.policy;
    if (raising.size === 0) return [];
    const spans = this.#found().spans.filter((_, at) => this.contents.fields[at]?.form !== "participant");
    return [...new Set(spans.flat().map(({ type }) => type))].flatMap((type) => raising.get(type) ?? []);
  }

  clearFor({ route }: Candidate): Clearance<Request> | Promise<Clearance<Request>> {
    if (route === "local") return clearForLocal(this.contents);
    const { analyzer } = this.#workspace();
    return analyzer
      ? this.#clearWith(analyzer)
      : this.#guarded(() => clearForRelay(this.contents, this.#found(), this.#turn.aliases));
  }

  /** Absent where the reader is cleared for every kind. */
  intercept(): Intercept | undefined {
    const { cell, policy, caller } = this.#turn;
    const typed = (): string[] => this.contents.fields.filter(({ role }) => role === "user").map(({ text }) => text);
    return interceptFor(cell, policy, caller.principal, typed);
  }

  async #clearWith({ provider, language }: NonNullable<Workspace["analyzer"]>): Promise<Clearance<Request>> {
    const { cell, policy, label, caller } = this.#turn;
    const analyzer = cell.guards.analyzers.get(provider);
    const cleared = clears(policy.labels, analyzer?.clearance ?? policy.lowestLabel, label);
    if (!analyzer || !cleared || !insidePin(this.#workspace().pin, analyzer.region)) {
      throw guardFailure(`The analyzer ${provider} is outside the workspace's pin, or not cleared for this turn`);
    }
    await openRecord(this.#turn);
    const scope = `${this.#scope()} ${provider} ${language}`;
    const second = { analyze: analyzer.analyze, language, memory: cell.guards.memory, scope, signal: caller.signal };
    const findings = await withSecondOpinion(this.#found(), second);
    return this.#guarded(() => clearForRelay(this.contents, findings, this.#turn.aliases));
  }

  #found(): Findings {
    this.#findings ??= this.#guarded(() =>
      findIn(
        this.contents.fields,
        finderOf(this.#turn.cell, this.#workspace()),
        this.#turn.cell.guards.memory,
        this.#scope(),
      ),
    );
    return this.#findings;
  }

  #guarded<Result>(guard: () => Result): Result {
    try {
      return guard();
    } catch (error) {
      if (error instanceof Fault) throw error;
      this.#turn.cell.observer.unexpected(error);
      throw guardFailure("The check for personal data failed");
    }
  }

  #scope(): string {
    return `${this.#turn.caller.principal.id} ${this.#turn.policy.digest}`;
  }

  /** Admission has shown that there is one. */
  #workspace(): Workspace {
    return this.#turn.policy.workspaces.get(this.#turn.caller.principal.workspace) as Workspace;
  }
}

function guardFailure(what: string): Fault {
  return new Fault(notice("internal", `${what}, so nothing was sent.`), { final: true });
}
