import { clears } from "../policy/labels.ts";
import type { Link } from "./chain.ts";
import { ProofError } from "./proof-error.ts";

/** The bundle holds exactly the members' receipts that the last one names, and no member took a peer's words under a lower label. */
export function checkCouncil(links: Link[]): void {
  const [{ turn: run }, members] = [
    links.at(-1) as Link,
    new Map(links.slice(0, -1).map(({ turn }) => [turn.id, turn])),
  ];
  const named = run.council?.members ?? [];
  if (named.length !== links.length - 1 || !named.every((id) => members.has(id)))
    throw new ProofError("A member's receipt is missing from the council's, or was added.");
  for (const { council, principal, bound = [], decisions } of members.values()) {
    if (council?.id !== run.council?.id || principal !== run.principal)
      throw new ProofError("The receipts are not all of one council's run.");
    for (const { id, label } of bound.filter(({ kind }) => kind === "peer")) {
      const said = members.get(id)?.labelSources.at(-1)?.label;
      const labels = decisions[0]?.facts.labels;
      if (said === undefined)
        throw new ProofError("A member was shown the words of a receipt that is not the council's.");
      if (labels && !clears(labels, label, said))
        throw new ProofError("A peer's words were bound under a lower label than they carried.");
    }
  }
}
