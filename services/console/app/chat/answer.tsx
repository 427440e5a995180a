import { ActionIcon, Anchor, Badge, Button, Group, Loader, Modal, Paper, Pill, Stack, Text } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { RotateCcw, ThumbsDown, ThumbsUp } from "lucide-react";
import { memo, type ReactNode } from "react";
import { Link } from "wouter";
import { useStanding } from "../shell/standing.ts";
import { CopyIcon } from "../ui/markdown.tsx";
import type { Conversation } from "./conversation.ts";
import { Departures } from "./departures.tsx";
import { type Message, textOf } from "./message.ts";
import { Citation, type Latest, PartView } from "./parts.tsx";

export const QuestionView = memo(
  ({ message }: { message: Message }): ReactNode => (
    <Stack component="article" aria-label="You" align="flex-end" gap={4}>
      <Group gap={4}>
        {message.parts.map(
          (part) => (part.type === "file" || part.type === "attachment") && <Pill key={part.name}>{part.name}</Pill>,
        )}
      </Group>
      <Paper bg="var(--mantine-primary-color-light)" px="md" py="xs" radius="lg" maw="85%" className="verbatim">
        {message.parts[0]?.type === "withheld" ? "Withheld" : textOf(message)}
      </Paper>
    </Stack>
  ),
);

type Props = { message: Message; conversation: Conversation; latest: Latest | undefined };

export const AnswerView = memo(({ message, conversation, latest }: Props): ReactNode => {
  const citations = message.parts.filter((part) => part.type === "citation");
  return (
    <Stack component="article" aria-label="Assistant" gap="xs">
      {message.parts.map((part, at) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: parts are only ever added to
        <PartView key={at} part={part} message={message} latest={latest} decided={conversation.load} />
      ))}
      {citations.length > 0 && (
        <Group gap={6}>
          {citations.map((part) => (
            <Citation key={part.marker} part={part} />
          ))}
        </Group>
      )}
      {message.status === "running" ? (
        <Loader type="dots" size="sm" aria-label="Answering" role="status" />
      ) : (
        <Provenance message={message} conversation={conversation} latest={latest} />
      )}
    </Stack>
  );
});

const endings: Record<string, string> = {
  cancelled: "stopped",
  interrupted: "interrupted",
  failed: "failed",
  waiting: "waiting",
  exhausted: "out of steps",
};

function Provenance({ message, conversation, latest }: Props): ReactNode {
  const { id, model, provider, route, degraded, partial, receipt, rating, status } = message;
  const { cell } = useStanding().me;
  const [opened, { open, close }] = useDisclosure();
  const tags = [degraded && "degraded", partial && "not confident", endings[status]].filter(
    (tag) => typeof tag === "string",
  );
  return (
    <Group gap="xs" style={{ rowGap: 2 }}>
      {route && (
        <Badge variant="light" size="sm" radius="sm" color={route === "relay" ? "orange" : undefined}>
          {route}
        </Badge>
      )}
      {tags.map((tag) => (
        <Badge key={tag} variant="light" size="sm" radius="sm" color="yellow">
          {tag}
        </Badge>
      ))}
      {model && (
        <Text size="xs" c="dimmed">
          {model}
          {provider && provider !== "llama.cpp" && ` at ${provider}`}, on {cell}
        </Text>
      )}
      <Anchor component="button" size="xs" onClick={open}>
        What left this cell
      </Anchor>
      {receipt && (
        <Anchor component={Link} size="xs" href={`/receipts/${receipt}`}>
          Receipt
        </Anchor>
      )}
      <Group gap={0} ml="auto">
        {latest &&
          status !== "waiting" &&
          (status === "completed" ? (
            <ActionIcon variant="subtle" color="gray" aria-label="Ask again" onClick={latest.retry}>
              <RotateCcw size={15} />
            </ActionIcon>
          ) : (
            <Button variant="light" size="compact-xs" mr={4} onClick={latest.retry}>
              Try again
            </Button>
          ))}
        <CopyIcon text={textOf(message)} what="the answer" />
        {(
          [
            ["up", ThumbsUp, "Good answer"],
            ["down", ThumbsDown, "Poor answer"],
          ] as const
        ).map(([value, Icon, name]) => (
          <ActionIcon
            key={value}
            variant={rating === value ? "light" : "subtle"}
            color={rating === value ? undefined : "gray"}
            aria-label={name}
            aria-pressed={rating === value}
            onClick={() => conversation.rate(id, rating === value ? null : value)}
          >
            <Icon size={15} />
          </ActionIcon>
        ))}
      </Group>
      {opened && (
        <Modal opened onClose={close} title="What left this cell" size="lg">
          <Departures session={conversation.id ?? ""} message={message} />
        </Modal>
      )}
    </Group>
  );
}
