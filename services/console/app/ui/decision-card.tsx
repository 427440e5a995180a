import { Button, Code, Group, NativeSelect, Paper, Stack, Text, Textarea } from "@mantine/core";
import { type ReactNode, useState } from "react";
import type { Answer, Asked } from "../api/client.ts";
import { useChange } from "../api/hooks.ts";
import { useStanding } from "../shell/standing.ts";
import { Label } from "./label.tsx";
import { Trouble } from "./trouble.tsx";
import { exactly, timeOf } from "./words.ts";

export type Decision = Answer<"GET /v1/decisions/{id}">;

type Reply = NonNullable<Asked<"POST /v1/decisions/{id}">["body"]>;

const scopes = [
  { value: "once", label: "Once" },
  { value: "session", label: "For this session" },
  { value: "untilChanged", label: "Until the tool changes" },
];

export function DecisionCard({ decision, decided }: { decision: Decision; decided?(): void }): ReactNode {
  const { id, kind, tool, question, boundary, options, approvers, asker, status, decidedBy } = decision;
  const [answer, setAnswer] = useState("");
  const [scope, setScope] = useState<Reply["scope"]>("once");
  const deciding = useChange("POST /v1/decisions/{id}", "GET /v1/decisions", "GET /v1/decisions/{id}");
  const mine = useStanding().me.user !== asker || !approvers;
  // What was shown goes back, so the cell refuses a yes to anything else.
  const decide = (reply: Reply): void =>
    deciding.mutate(
      { params: { id }, body: { answer: answer.trim() || undefined, ...reply, tool, arguments: decision.arguments } },
      { onSuccess: decided },
    );
  const yesOrNo = kind === "approve" || kind === "review";
  return (
    <Paper
      component="section"
      aria-label={`Decision on ${tool}`}
      withBorder
      p="md"
      style={{ borderLeft: status === "pending" ? "3px solid var(--mantine-color-yellow-6)" : undefined }}
    >
      <Stack gap="xs">
        <Group justify="space-between" gap="xs">
          <Text fw={600} className="verbatim">
            {question}
          </Text>
          <Label label={decision.label} />
        </Group>
        <Text size="sm" c="dimmed">
          {tool}, for {asker}, {timeOf(decision.createdAtMs)}
        </Text>
        <Code block className="verbatim">
          {exactly(decision.arguments)}
        </Code>
        <Text size="sm">{boundary}</Text>
        <Trouble error={deciding.error} />
        {status !== "pending" ? (
          <Text size="sm" fw={500} className="verbatim">
            It was {status}
            {decidedBy && ` by ${decidedBy}`}
            {decision.answer ? `: ${decision.answer}` : "."}
          </Text>
        ) : (
          <>
            {mine && !options && kind !== "approve" && (
              <Textarea
                label={yesOrNo ? "Comment" : "Your answer"}
                rows={2}
                value={answer}
                onChange={(event) => setAnswer(event.target.value)}
              />
            )}
            <Group gap="xs">
              {!mine && (
                <Text size="sm" fw={500}>
                  It waits for {approvers?.join(" or ")}.
                </Text>
              )}
              {mine &&
                options?.map((option) => (
                  <Button key={option} variant="default" onClick={() => decide({ answer: option })}>
                    {option}
                  </Button>
                ))}
              {mine && !options && (
                <Button
                  loading={deciding.isPending}
                  disabled={!yesOrNo && !answer.trim()}
                  onClick={() => decide(yesOrNo ? { approve: true, scope } : {})}
                >
                  {yesOrNo ? "Approve" : "Answer"}
                </Button>
              )}
              {mine && kind === "approve" && (
                <NativeSelect
                  aria-label="For how long"
                  data={scopes}
                  value={scope}
                  onChange={(event) => setScope(event.target.value as Reply["scope"])}
                />
              )}
              <Button variant="default" onClick={() => decide({ approve: false })}>
                Deny
              </Button>
            </Group>
          </>
        )}
      </Stack>
    </Paper>
  );
}
