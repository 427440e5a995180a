import { Anchor, Button, Code, Group, NativeSelect, Paper, Stack, Text, Textarea } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { type Answer, download, send } from "../api/client.ts";
import { useApi, useChange } from "../api/hooks.ts";
import { useBanner, useStanding } from "../shell/standing.ts";
import { Label } from "../ui/label.tsx";
import { Loaded, Page } from "../ui/page.tsx";
import { Trouble } from "../ui/trouble.tsx";
import { timeOf } from "../ui/words.ts";
import { DiffView } from "./diff-view.tsx";
import { Back, Confirm, Row, Rows, Section, Spelt, Status, Warnings } from "./parts.tsx";

type Change = Answer<"GET /v1/changes/{id}">;
type Verdict = Change["decisions"][number]["verdict"];

const deeds = {
  approve_for_testing: "approved it for testing",
  release: "released it",
  reject: "rejected it",
  comment: "commented",
};

export function ChangeReview({ id }: { id: string }): ReactNode {
  const [revision, setRevision] = useState<number>();
  const latest = useApi("GET /v1/changes/{id}", { params: { id } });
  const earlier = revision !== undefined && revision !== latest.data?.revisions;
  const reading = useApi("GET /v1/changes/{id}", { params: { id }, query: earlier ? { revision } : undefined });
  const change = reading.data;
  // A revision that arrives meanwhile must not take the place of the one that is being read.
  if (change && revision === undefined) setRevision(change.revision.number);
  const saving = useMutation({
    async mutationFn(): Promise<void> {
      const patch = await send("GET /v1/changes/{id}/patch", { params: { id }, query: { revision } });
      download(`${id}-${revision}.patch`, await patch.blob());
    },
  });
  useBanner(change?.label);
  const actions = (
    <>
      <Back href="/changes">All changes</Back>
      {change && change.revisions > 1 && (
        <NativeSelect
          aria-label="Revision"
          data={Array.from({ length: change.revisions }, (_, at) => ({
            value: `${at + 1}`,
            label: `Revision ${at + 1}`,
          }))}
          value={revision}
          onChange={(event) => setRevision(Number(event.target.value))}
        />
      )}
      {change && !change.masked && (
        <Button variant="default" leftSection={<Download size={16} />} onClick={() => saving.mutate()}>
          Download the patch
        </Button>
      )}
    </>
  );
  const through = change && change.revision.via !== "person" ? ` through the ${change.revision.via}` : "";
  return (
    <Page
      title={change?.revision.title ?? "Change"}
      about={change && `Proposed by ${change.author}${through}, ${timeOf(change.revision.createdAtMs)}`}
      actions={actions}
    >
      <Trouble error={saving.error} />
      <Loaded query={reading}>{(shown) => <Review change={shown} />}</Loaded>
    </Page>
  );
}

function Review({ change }: { change: Change }): ReactNode {
  const { revision, decisions, reviewers } = change;
  const { summary, findings, evidence, build, repairs, hash } = revision;
  const latest = hash === change.hash;
  return (
    <>
      <Group gap="xs" role="status" aria-label="Status">
        <Status status={latest ? change.status : "superseded"} />
        <Label label={change.label} />
        <Code title={hash}>{hash.slice(0, 12)}</Code>
        <Text size="sm" c="dimmed">
          Reviewers: {["the owners", ...reviewers].join(", ")}
        </Text>
      </Group>
      {change.masked && (
        <Warnings
          title="Some values are masked"
          all={["You are not cleared for them, and cannot approve or download it."]}
        />
      )}
      {summary && (
        <Text className="verbatim">
          <Spelt text={summary} />
        </Text>
      )}
      {findings.length > 0 && (
        <Section title="Findings">
          <Rows name="Findings">
            {Array.from(findings.entries(), ([at, { severity, text, path, line }]) => (
              <Row key={at} title={<Spelt text={text} />} about={[path, line].filter(Boolean).join(":")}>
                <Status status={severity} />
              </Row>
            ))}
          </Rows>
        </Section>
      )}
      <Section title="Files">
        {repairs.length > 0 && <Warnings title="The cell repaired the diff" all={repairs} />}
        <DiffView revision={revision} />
      </Section>
      {build && (
        <Section title="How to build it">
          <Code block className="verbatim">
            <Spelt text={build} />
          </Code>
        </Section>
      )}
      {evidence.length > 0 && (
        <Section title="Evidence, as the proposer claims it">
          <Rows name="Evidence">
            {Array.from(evidence.entries(), ([at, { kind, text }]) => (
              <Row key={at} title={<Spelt text={text} />}>
                {kind === "receipt" && /^[\w-]+$/.test(text) ? <ReceiptLink id={text} /> : <Status status={kind} />}
              </Row>
            ))}
          </Rows>
        </Section>
      )}
      <Section title="Review">
        {decisions.length > 0 && (
          <Rows name="Decisions">
            {Array.from(decisions.entries(), ([at, { by, verdict, comment, atMs, current }]) => (
              <li key={at} className="verbatim">
                <Text size="sm" c="dimmed">
                  <b>{by ?? "Someone"}</b> {deeds[verdict]}, {timeOf(atMs)}
                  {!current && ", on an earlier revision"}
                </Text>
                <Text size="sm">{comment}</Text>
              </li>
            ))}
          </Rows>
        )}
        {latest ? (
          <Decide key={change.status} change={change} />
        ) : (
          <Text size="sm">Only revision {change.revisions} can be decided.</Text>
        )}
      </Section>
    </>
  );
}

function ReceiptLink({ id }: { id: string }): ReactNode {
  return (
    <Anchor component={Link} href={`/receipts/${id}`} size="sm">
      Receipt
    </Anchor>
  );
}

function Decide({ change: { id, status, author, masked, revision } }: { change: Change }): ReactNode {
  const { me, workspace } = useStanding();
  const [comment, setComment] = useState("");
  const deciding = useChange("POST /v1/changes/{id}/decisions", "GET /v1/changes/{id}", "GET /v1/changes");
  const owner = workspace?.role === "owner";
  const asked = (verdict: Verdict): Parameters<typeof deciding.mutate>[0] => ({
    params: { id },
    body: { verdict, hash: revision.hash, comment: comment.trim() || undefined },
  });
  const decide = (verdict: Verdict): void => deciding.mutate(asked(verdict), { onSuccess: () => setComment("") });
  return (
    <Paper withBorder p="md">
      <Stack gap="sm">
        <Textarea label="Comment" rows={3} value={comment} onChange={(event) => setComment(event.target.value)} />
        <Trouble error={deciding.error} />
        <Group gap="xs">
          {status === "proposed" && !masked && (owner || me.user !== author) && (
            <Button disabled={deciding.isPending} onClick={() => decide("approve_for_testing")}>
              Approve for testing
            </Button>
          )}
          {status === "approved_for_testing" && !masked && owner && (
            <Confirm
              verb="Release"
              what="this revision"
              color="verdigris"
              change={deciding}
              asked={asked("release")}
              trigger={(ask) => <Button onClick={ask}>Release</Button>}
            >
              A release is final, and is logged with the revision's hash.
            </Confirm>
          )}
          <Button variant="default" disabled={!comment.trim() || deciding.isPending} onClick={() => decide("comment")}>
            Add the comment
          </Button>
          {(status === "proposed" || status === "approved_for_testing") && (
            <Confirm
              verb="Reject"
              what="this revision"
              change={deciding}
              asked={asked("reject")}
              trigger={(ask) => (
                <Button variant="default" onClick={ask}>
                  Reject
                </Button>
              )}
            >
              A rejection is final. Its author can send a new revision.
            </Confirm>
          )}
        </Group>
      </Stack>
    </Paper>
  );
}
