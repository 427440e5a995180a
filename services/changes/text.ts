import type { ShownChange } from "./reading.ts";

/** A change for a terminal or a model. What its proposer wrote is indented, so that none of it passes for a decision. */
export function changeText({ id, status, hash, author, label, revisions, ...rest }: ShownChange): string {
  const { revision, decisions, masked } = rest;
  const { files, findings, evidence } = revision;
  const head = [
    `Change    ${id}, ${label}, by ${author}${revision.via === "person" ? "" : ` through the ${revision.via}`}`,
    `Revision  ${revision.number} of ${revisions}, ${revision.hash === hash ? status.replaceAll("_", " ") : "superseded"}`,
    `Hash      ${revision.hash}`,
    ...(masked ? ["Some values are masked, so this is not the text that was hashed."] : []),
  ];
  const sections = {
    Title: [revision.title],
    Summary: [revision.summary],
    Folder: [revision.folder ?? ""],
    Files: files.map(
      ({ kind, from, path, added, removed }) => `${kind} ${from ? `${from} -> ` : ""}${path} (+${added} -${removed})`,
    ),
    Findings: findings.map(
      ({ severity, path, line, text }) => `${severity}${path ? ` ${path}${line ? `:${line}` : ""}` : ""}: ${text}`,
    ),
    Build: [revision.build],
    Evidence: evidence.map(({ kind, text }) => `${kind}: ${text}`),
    Repairs: revision.repairs,
    Decisions: decisions.map(
      ({ verdict, by, current, hash, comment }) =>
        `${verdict.replaceAll("_", " ")} by ${by ?? "(erased)"} on ${hash.slice(0, 12)}${current ? "" : " (void)"}${comment ? `\n${indented(comment)}` : ""}`,
    ),
    Patch: [revision.patch.slice(0, -1)],
  };
  const filled = Object.entries(sections).filter(([, items]) => items.some(Boolean));
  return [head.join("\n"), ...filled.map(([name, items]) => `${name}\n${indented(items.join("\n"))}`)].join("\n\n");
}

function indented(text: string): string {
  return `  ${text.replaceAll("\n", "\n  ")}`;
}
