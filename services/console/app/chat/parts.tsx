import { Alert, Badge, Blockquote, Button, Code, Group, List, Modal, Paper, Text } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { FileText } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { useApi } from "../api/hooks.ts";
import { DecisionCard } from "../ui/decision-card.tsx";
import { CopyIcon, Markdown } from "../ui/markdown.tsx";
import { Loaded } from "../ui/page.tsx";
import type { Message, Part, PartOf } from "./message.ts";

/** What can be done with the session's last answer. */
export type Latest = Record<"retry" | "carryOut" | "goOn", () => void>;

type Props = { part: Part; message: Message; latest: Latest | undefined; decided(): void };

export function PartView({ part, message, latest, decided }: Props): ReactNode {
  switch (part.type) {
    case "text":
      return <Markdown text={part.text} />;
    case "thinking":
      return (
        <details className="fold">
          <summary>Thinking</summary>
          <Text size="sm" c="dimmed" pl="md" className="verbatim">
            {part.text}
          </Text>
        </details>
      );
    case "tool_call":
      return (
        <ToolCall
          call={part}
          result={message.parts.filter((each) => each.type === "tool_result").find(({ callId }) => callId === part.id)}
        />
      );
    case "approval":
      return (
        message.status === "waiting" &&
        part === message.parts.at(-1) && <Waiting id={part.decision} decided={decided} />
      );
    case "plan":
      return (
        <Paper withBorder p="md">
          <Text fw={600} className="verbatim">
            {part.goal}
          </Text>
          <List type="ordered" my="xs" spacing={4} listStyleType="decimal">
            {part.steps.map(({ title, tool }) => (
              <List.Item key={title}>
                {title} {tool && <Code>{tool}</Code>}
              </List.Item>
            ))}
          </List>
          {latest && (
            <Button size="xs" onClick={latest.carryOut}>
              Carry it out with Agent
            </Button>
          )}
        </Paper>
      );
    case "draft":
      return (
        <Paper withBorder p="md">
          <Group justify="space-between" wrap="nowrap" mb="xs">
            <Text fw={600} className="verbatim">
              {part.title}
            </Text>
            <CopyIcon text={part.text} what="the draft" />
          </Group>
          <Markdown text={part.text} />
        </Paper>
      );
    case "notice":
      return (
        <Alert color="yellow" variant="light" py="xs">
          <Text size="sm" className="verbatim">
            {part.message} {part.recovery}
          </Text>
          {latest && ["answer_cut", "iterations_exhausted"].includes(part.code) && (
            <Button size="xs" variant="default" mt="xs" onClick={latest.goOn}>
              Go on
            </Button>
          )}
        </Alert>
      );
    case "withheld":
      return (
        <Text c="dimmed" fs="italic">
          Withheld: it drew on something that you may no longer read.
        </Text>
      );
    default:
      return null;
  }
}

const verdicts = {
  NET_POSITIVE: ["green", "allowed"],
  NEGATIVE: ["red", "refused"],
  NEUTRAL: ["gray", "repeat"],
  INSUFFICIENT_DATA: ["yellow", "not approved"],
} as const;

function ToolCall({
  call,
  result,
}: {
  call: PartOf<"tool_call">;
  result: PartOf<"tool_result"> | undefined;
}): ReactNode {
  const [color, word] = result ? verdicts[result.verdict] : ["gray", "pending"];
  return (
    <Paper component="details" className="fold" withBorder px="sm" py={6}>
      <summary>
        <Text span ff="monospace" size="sm" c="bright" mr="xs" className="verbatim">
          {call.name}
        </Text>
        <Badge component="span" variant="light" size="sm" radius="sm" color={color}>
          {word}
        </Badge>
      </summary>
      <Code block my="xs" className="verbatim">
        {call.arguments}
      </Code>
      {result && (
        <>
          <Text size="xs" c="dimmed">
            The gate: {result.verdict}, {result.reason.replaceAll("_", " ")}. The result:{" "}
            {result.status.replaceAll("_", " ")}.
          </Text>
          <Code block my="xs" className="verbatim">
            {result.text}
          </Code>
        </>
      )}
    </Paper>
  );
}

/** Someone else may decide, so it looks again. */
function Waiting({ id, decided }: { id: string; decided(): void }): ReactNode {
  const query = useApi("GET /v1/decisions/{id}", { params: { id } }, { refetchInterval: 3000 });
  const settled = query.data !== undefined && query.data.status !== "pending";
  useEffect(() => {
    if (settled) decided();
  }, [settled, decided]);
  return <Loaded query={query}>{(decision) => <DecisionCard decision={decision} />}</Loaded>;
}

const bases = {
  marker: "The model cited this passage.",
  wording: "The answer shares its words with this passage.",
  rank: "This was the best match. The answer may not rest on it.",
};

export function Citation({ part }: { part: PartOf<"citation"> }): ReactNode {
  const [opened, { open, close }] = useDisclosure();
  const name = `${part.document}${part.page ? `, page ${part.page}` : ""}`;
  return (
    <>
      <Button
        variant="default"
        size="compact-sm"
        fw={500}
        maw="100%"
        leftSection={<FileText size={14} />}
        onClick={open}
      >
        [{part.marker}] {name}
      </Button>
      {opened && (
        <Modal opened onClose={close} title={name} size="lg" classNames={{ title: "verbatim" }}>
          <Blockquote p="md" className="verbatim">
            {part.text}
          </Blockquote>
          <Text size="sm" c="dimmed" mt="sm">
            {bases[part.basis]}
          </Text>
        </Modal>
      )}
    </>
  );
}
