import { Anchor, Button, Group, Paper, SimpleGrid, Stack, Text, Title } from "@mantine/core";
import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import { Server } from "lucide-react";
import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { type Answer, api, events, Notice, scope } from "../api/client.ts";
import { queries, refresh, useApi, useChange } from "../api/hooks.ts";
import { useBanner } from "../shell/standing.ts";
import { DecisionCard } from "../ui/decision-card.tsx";
import { Label } from "../ui/label.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { Empty, Loaded, Page } from "../ui/page.tsx";
import { Trouble } from "../ui/trouble.tsx";
import { timeOf } from "../ui/words.ts";
import { Members } from "./council-start.tsx";
import { Back, Confirm, counted, Section, Status, Warnings } from "./parts.tsx";

type Run = Answer<"GET /v1/council-runs/{id}">;

const following = "GET /v1/council-runs/{id}/events";

const unfinished = (run: Run | undefined): boolean => ["queued", "running", "waiting"].includes(run?.status ?? "");

/** The stream ends at a checkpoint or with its connection, and is opened again until the run has ended. */
function useRun(id: string): UseQueryResult<Run | undefined> {
  return useQuery({
    queryKey: [following, scope.workspace, id],
    async queryFn({ signal, queryKey }): Promise<Run | undefined> {
      const asked = { params: { id }, signal };
      let worded: Run | undefined;
      for await (const run of events(following, asked)) {
        // While it works, its events hold no words. They are read whenever a call has finished.
        if (run.task !== null || run.withheld) worded = run;
        else if (run.finishedCalls !== worded?.finishedCalls) worded = await api("GET /v1/council-runs/{id}", asked);
        const said = new Map(worded.calls.map(({ key, text, problem }) => [key, { text, problem }]));
        const calls = run.calls.map((call) => ({ ...call, ...said.get(call.key) }));
        queries.setQueryData(queryKey, { ...run, task: worded.task, withheld: worded.withheld, calls });
      }
      return queries.getQueryData(queryKey);
    },
    refetchInterval: ({ state }) => unfinished(state.data) && 2000,
  });
}

export function CouncilRun({ id }: { id: string }): ReactNode {
  const [, navigate] = useLocation();
  const followed = useRun(id);
  const run = followed.data;
  const cancelling = useChange("POST /v1/council-runs/{id}/cancel", following);
  const removing = useChange("DELETE /v1/council-runs/{id}", "GET /v1/council-runs");
  useBanner(run?.label);
  const actions = (
    <>
      <Back href="/councils">All runs</Back>
      {run?.receipt && (
        <Button component={Link} href={`/receipts/${run.receipt}`} variant="default">
          Receipt
        </Button>
      )}
      {unfinished(run) && (
        <Button variant="default" loading={cancelling.isPending} onClick={() => cancelling.mutate({ params: { id } })}>
          Cancel the run
        </Button>
      )}
      {run && !unfinished(run) && (
        <Confirm
          verb="Delete"
          what="this run"
          change={removing}
          asked={{ params: { id } }}
          done={() => navigate("/councils")}
          trigger={(ask) => (
            <Button variant="default" onClick={ask}>
              Delete
            </Button>
          )}
        >
          Its words are deleted. Its receipts stay.
        </Confirm>
      )}
    </>
  );
  return (
    <Page title={run?.council ?? "Council run"} about={run && `Started ${timeOf(run.createdAtMs)}`} actions={actions}>
      <Trouble error={cancelling.error} />
      <Loaded query={followed}>{(shown) => shown && <Story run={shown} />}</Loaded>
    </Page>
  );
}

function Story({ run }: { run: Run }): ReactNode {
  const lanes = [...new Set(run.calls.map(({ lane }) => lane))];
  return (
    <>
      <Group gap="xs" role="status" aria-label="Progress">
        <Status status={run.status} />
        <Label label={run.label} />
        <Text size="sm" c="dimmed">
          {counted(run.finishedCalls, "call")} finished
          {unfinished(run) && `, ${run.runningCalls} running, ${run.queuedCalls} queued`}
        </Text>
      </Group>
      {run.withheld && <Empty title="Its words are withheld">You may no longer read something that it drew on.</Empty>}
      {run.task && (
        <Paper p="md" bg="var(--surface)" className="verbatim">
          {run.task}
        </Paper>
      )}
      <Trouble error={run.error && new Notice(run.error)} />
      {run.decision && <Checkpoint key={run.decision} id={run.decision} />}
      {run.result && <Result {...run.result} />}
      {lanes.length > 0 && (
        <Section title="Hosts">
          <SimpleGrid cols={{ base: 1, md: Math.min(lanes.length, 2), lg: Math.min(lanes.length, 3) }} spacing="sm">
            {lanes.map((lane) => (
              <Lane key={lane} lane={lane} run={run} />
            ))}
          </SimpleGrid>
        </Section>
      )}
      <Section title="Members">
        <Members members={run.members} />
      </Section>
    </>
  );
}

function Checkpoint({ id }: { id: string }): ReactNode {
  return (
    <Loaded query={useApi("GET /v1/decisions/{id}", { params: { id } })}>
      {(decision) => <DecisionCard decision={decision} decided={() => refresh(following)} />}
    </Loaded>
  );
}

function Result({
  summary,
  confidence,
  warnings,
  dissent,
  artifacts,
  citations,
}: NonNullable<Run["result"]>): ReactNode {
  const changes = artifacts.filter(({ kind, id }) => kind === "change" && id);
  const cited = citations.flatMap((part) => (part.type === "citation" ? part : []));
  return (
    <>
      <Section title="Result">
        <Paper withBorder p="md">
          <Markdown text={summary} />
          {Array.from(cited.entries(), ([at, { document, passage, text }]) => (
            <details key={at} className="fold verbatim">
              <summary>
                {document}, passage {passage}
              </summary>
              <Text size="sm">{text}</Text>
            </details>
          ))}
          <Group gap="sm" mt="sm">
            <Status status={confidence} />
            {changes.map(({ id }) => (
              <Anchor key={id} component={Link} href={`/changes/${id}`} size="sm">
                Review the change
              </Anchor>
            ))}
          </Group>
        </Paper>
        {warnings.length > 0 && <Warnings title="Warnings" all={warnings} />}
      </Section>
      {dissent.length > 0 && (
        <Section title="Dissent">
          {dissent.map(({ key, member, step, text }) => (
            <Paper key={key} withBorder p="md" className="said">
              <Text size="sm" c="dimmed" mb={4}>
                {member}, in {step}
              </Text>
              <Markdown text={text} />
            </Paper>
          ))}
        </Section>
      )}
    </>
  );
}

const attempts = {
  first: "",
  final_only: " · asked for its answer alone",
  again: " · another try",
  stand_in: " · stands in",
};

function Lane({ lane, run }: { lane: string; run: Run }): ReactNode {
  return (
    <Paper component="section" aria-label={`Lane of ${lane}`} p="xs" bg="var(--surface)" miw={0}>
      <Stack gap="xs">
        <Group gap={6} px={4}>
          <Server size={15} />
          <Title order={3} size="h6">
            {lane}
          </Title>
        </Group>
        {run.calls
          .filter((call) => call.lane === lane)
          .map(({ key, step, round, member, attempt, verifies, status, problem, text, receipt }) => (
            <Paper key={key} component="article" withBorder p="sm" fz="sm" className="verbatim">
              <Group justify="space-between" gap="xs" wrap="nowrap">
                <Text size="sm" fw={600}>
                  {step}
                </Text>
                <Status status={status} />
              </Group>
              <Text size="xs" c="dimmed">
                {member} · round {round}
                {verifies && " · verifies"}
                {attempts[attempt]}
              </Text>
              {problem && (
                <Text size="sm" c="var(--mantine-color-error)">
                  {problem}
                </Text>
              )}
              {text && (
                <details className="fold said">
                  <summary>What it said</summary>
                  <Markdown text={text} />
                  {receipt && (
                    <Anchor component={Link} href={`/receipts/${receipt}`} size="xs">
                      This call's receipt
                    </Anchor>
                  )}
                </details>
              )}
            </Paper>
          ))}
      </Stack>
    </Paper>
  );
}
