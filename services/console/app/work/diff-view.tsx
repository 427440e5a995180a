import { Button, Group, Paper, Text } from "@mantine/core";
import { Fragment, type ReactNode, useMemo, useState } from "react";
import type { Answer } from "../api/client.ts";
import { Spelt, Status } from "./parts.tsx";

type Revision = Answer<"GET /v1/changes/{id}">["revision"];
type Line = { kind: "added" | "removed" | "same" | "heading"; text: string; before?: number; after?: number };

const linesAtOnce = 500;

/** It counts lines and trusts no hunk's length, since masking a value can change that. */
function linesOf(part: string): Line[] {
  let [before, after, begun] = [0, 0, false];
  return part.split("\n").flatMap((text): Line | [] => {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(text);
    if (hunk) [before, after, begun] = [Number(hunk[1]), Number(hunk[2]), true];
    if (!begun)
      return /mode (?!100644)|^(old|new) mode/.test(text) && !text.startsWith("diff") ? { kind: "heading", text } : [];
    if (text[0] === "+") return { kind: "added", text, after: after++ };
    if (text[0] === "-") return { kind: "removed", text, before: before++ };
    if (text[0] === " ") return { kind: "same", text, before: before++, after: after++ };
    return text ? { kind: "heading", text } : [];
  });
}

export function DiffView({ revision: { patch, files, findings } }: { revision: Revision }): ReactNode {
  const parts = useMemo(() => patch.split(/\n(?=diff --git )/).map(linesOf), [patch]);
  return files.map((file, at) => (
    <FileDiff
      key={file.path}
      file={file}
      lines={parts[at] ?? []}
      findings={findings.filter(({ path, line }) => path === file.path && line)}
    />
  ));
}

function FileDiff({
  file: { path, from, kind, added, removed },
  lines,
  findings,
}: {
  file: Revision["files"][number];
  lines: Line[];
  findings: Revision["findings"];
}): ReactNode {
  const [shown, setShown] = useState(linesAtOnce);
  return (
    <Paper withBorder style={{ overflow: "hidden" }}>
      <Group gap="xs" px="sm" py={8}>
        <Text size="sm" fw={600} ff="monospace" className="verbatim" mr="auto">
          {from ? `${from} → ${path}` : path}
        </Text>
        <Status status={kind} />
        <Text size="xs" c="dimmed" ff="monospace">
          +{added} −{removed}
        </Text>
      </Group>
      <table className="diff" aria-label={`Changes to ${path}`}>
        <colgroup>
          <col width={40} />
          <col width={40} />
          <col />
        </colgroup>
        <tbody>
          {Array.from(lines.slice(0, shown).entries(), ([at, { kind, text, before, after }]) => (
            <Fragment key={at}>
              <tr className={kind}>
                <td className="margin">{before}</td>
                <td className="margin">{after}</td>
                <td className="verbatim">
                  <Spelt text={text} />
                </td>
              </tr>
              {Array.from(findings.filter(({ line }) => line === after).entries(), ([number, finding]) => (
                <tr key={number}>
                  <td colSpan={3}>
                    <Paper withBorder p="xs" my={6} ff="text" fz="sm" className="verbatim">
                      <Status status={finding.severity} /> <Spelt text={finding.text} />
                    </Paper>
                  </td>
                </tr>
              ))}
            </Fragment>
          ))}
        </tbody>
      </table>
      {lines.length > shown && (
        <Button variant="light" fullWidth radius={0} onClick={() => setShown(shown + 4 * linesAtOnce)}>
          Show more: {lines.length - shown} lines are left
        </Button>
      )}
    </Paper>
  );
}
