import { ActionIcon, Box, Button, Center, Drawer, Flex, Group, Loader, Stack, Text, Title } from "@mantine/core";
import { useDisclosure, useDocumentTitle } from "@mantine/hooks";
import { History, Pin } from "lucide-react";
import { type ReactNode, useCallback, useEffect, useState, useSyncExternalStore } from "react";
import { useStickToBottom } from "use-stick-to-bottom";
import { Link, useLocation, useParams } from "wouter";
import { Notice } from "../api/client.ts";
import { useBanner } from "../shell/standing.ts";
import { Trouble } from "../ui/trouble.tsx";
import { AnswerView, QuestionView } from "./answer.tsx";
import { Composer } from "./composer.tsx";
import { Conversation, type Delta } from "./conversation.ts";
import { Notes } from "./notes.tsx";
import { SessionList } from "./session-list.tsx";

const column = { maw: 780, mx: "auto", w: "100%", px: "md" } as const;

export default function ChatPage(): ReactNode {
  const { id } = useParams<{ id?: string }>();
  const [, navigate] = useLocation();
  const [listing, list] = useDisclosure();
  const [noting, notes] = useDisclosure();
  const [conversation, setConversation] = useState(() => new Conversation(id));
  const [shownId, setShownId] = useState(id);
  // A new session's address changes while its first answer is coming, and that must not start it over.
  if (id !== shownId) {
    setShownId(id);
    if (id !== conversation.id) setConversation(new Conversation(id));
  }
  useDocumentTitle("Chat · Cloister");
  const created = useCallback((made: string) => navigate(`/chat/${made}`, { replace: true }), [navigate]);
  return (
    <Flex h="var(--content-height)">
      <Box w={264} flex="none" visibleFrom="md" style={{ borderRight: "1px solid var(--app-shell-border-color)" }}>
        <SessionList current={id} />
      </Box>
      <Drawer opened={listing} onClose={list.close} title="Sessions" size="xs">
        <SessionList current={id} onChoose={list.close} />
      </Drawer>
      <Drawer opened={noting} onClose={notes.close} title="Pinned notes" position="right">
        <Notes />
      </Drawer>
      <Flex direction="column" flex={1} miw={0}>
        <Group px="md" pt="xs" gap="xs">
          <ActionIcon variant="default" size="md" hiddenFrom="md" aria-label="Sessions" onClick={list.open}>
            <History size={16} />
          </ActionIcon>
          <Title order={1} size="h6" c="dimmed">
            Chat
          </Title>
          <Button
            ml="auto"
            variant="subtle"
            color="gray"
            size="compact-sm"
            leftSection={<Pin size={14} />}
            onClick={notes.open}
          >
            Notes
          </Button>
        </Group>
        <Thread conversation={conversation} created={created} />
      </Flex>
    </Flex>
  );
}

function Thread({ conversation, created }: { conversation: Conversation; created(id: string): void }): ReactNode {
  const { settings, messages, more, loading, busy, error } = useSyncExternalStore(
    conversation.subscribe,
    () => conversation.view,
  );
  const { scrollRef, contentRef, scrollToBottom } = useStickToBottom({ initial: "instant", resize: "instant" });
  useBanner(messages.findLast(({ label }) => label)?.label);
  useEffect(() => {
    void conversation.load();
    return () => conversation.close();
  }, [conversation]);

  function send(delta: Delta): Promise<boolean> {
    void scrollToBottom("instant");
    return conversation.send({ ...settings, ...delta }, created);
  }
  const answer = messages.at(-1);
  const latest = {
    retry: () => void conversation.retry(),
    carryOut: () => void send({ plan: answer?.id, mode: "agent" }),
    goOn: () => void send({ text: "Go on.", mode: answer?.mode }),
  };
  const code = error instanceof Notice ? error.code : "";

  return (
    <>
      <Box
        ref={scrollRef}
        flex={1}
        mih={0}
        style={{ overflowY: "auto" }}
        role="log"
        aria-label="Messages"
        aria-busy={busy}
        tabIndex={0}
      >
        <Stack ref={contentRef} {...column} py="md" gap="lg">
          {loading && (
            <Center p="xl">
              <Loader size="sm" aria-label="Loading" />
            </Center>
          )}
          {more && (
            <Button variant="subtle" size="xs" onClick={() => conversation.earlier()}>
              Show earlier messages
            </Button>
          )}
          {!loading && messages.length === 0 && (
            <Stack align="center" gap={6} mt="16vh" ta="center">
              <Title order={2} size="h2">
                What would you like to know?
              </Title>
              <Text c="dimmed" maw={440}>
                The assistant reads what you may read. Each answer says where it was made, and has a receipt.
              </Text>
              <Button component={Link} href="/documents" variant="light" mt="sm">
                Add documents
              </Button>
            </Stack>
          )}
          {messages.map((message, at) =>
            message.role === "user" ? (
              <QuestionView key={message.id} message={message} />
            ) : (
              <AnswerView
                key={messages[at - 1]?.id.concat("+") ?? message.id}
                message={message}
                conversation={conversation}
                latest={message === answer && !busy ? latest : undefined}
              />
            ),
          )}
        </Stack>
      </Box>
      <Stack {...column} pb="md" gap="xs">
        <Trouble error={error} retry={conversation.id ? conversation.load : undefined}>
          {(["context_length_exceeded", "too_large", "not_found", "classification_refused"].includes(code) && (
            <Button size="xs" variant="default" component={Link} href="/chat">
              Start a new session
            </Button>
          )) ||
            (["model_not_found", "model_unavailable", "forbidden", "unsupported_attachment"].includes(code) &&
              settings.model !== "auto" && (
                <Button size="xs" variant="default" onClick={() => conversation.choose({ ...settings, model: "auto" })}>
                  Use Auto
                </Button>
              ))}
        </Trouble>
        <Composer
          settings={settings}
          onSettings={conversation.choose}
          busy={busy}
          send={send}
          stop={conversation.stop}
        />
      </Stack>
    </>
  );
}
