import { ActionIcon, Button, Group, Menu, Modal, NavLink, Stack, Text, TextInput } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { Ellipsis, Plus, Search } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link, useLocation } from "wouter";
import { download, send } from "../api/client.ts";
import { useApi, useChange } from "../api/hooks.ts";
import { Loaded } from "../ui/page.tsx";
import { Trouble } from "../ui/trouble.tsx";

type Editing = { id: string; title: string; action: "Rename" | "Delete" };

export function SessionList({ current, onChoose }: { current: string | undefined; onChoose?(): void }): ReactNode {
  const [typed, setTyped] = useState("");
  const [limit, setLimit] = useState(50);
  const [editing, setEditing] = useState<Editing>();
  const [q] = useDebouncedValue(typed.trim(), 200);
  const query = useApi("GET /v1/sessions", { query: { q: q || undefined, limit } });
  async function save(id: string): Promise<void> {
    download(
      `session-${id}.md`,
      await (await send("GET /v1/sessions/{id}/export", { params: { id }, query: { format: "markdown" } })).blob(),
    );
  }
  return (
    <Stack component="nav" aria-label="Sessions" h="100%" p="xs" gap="xs">
      <Button
        component={Link}
        href="/chat"
        variant="light"
        flex="none"
        leftSection={<Plus size={16} />}
        onClick={onChoose}
      >
        New session
      </Button>
      <TextInput
        type="search"
        aria-label="Search sessions"
        placeholder="Search"
        leftSection={<Search size={15} />}
        value={typed}
        onChange={(event) => setTyped(event.target.value)}
      />
      <Stack gap={2} style={{ overflowY: "auto" }}>
        <Loaded query={query}>
          {({ sessions, more }) => (
            <>
              {sessions.length === 0 && (
                <Text size="sm" c="dimmed" ta="center" p="md">
                  {q ? "No title has that." : "Your sessions will be here."}
                </Text>
              )}
              {sessions
                .filter(({ id, length }) => length > 0 || id === current)
                .map(({ id, title: given, status }) => {
                  const title = given ?? "Untitled";
                  return (
                    <Group key={id} gap={0} wrap="nowrap">
                      <NavLink
                        component={Link}
                        href={`/chat/${id}`}
                        label={title}
                        description={status === "waiting" && "Waits for a person"}
                        noWrap
                        miw={0}
                        py={6}
                        bdrs="md"
                        aria-current={id === current ? "page" : undefined}
                        onClick={onChoose}
                      />
                      <Menu position="bottom-end" withInitialFocusPlaceholder={false}>
                        <Menu.Target>
                          <ActionIcon variant="subtle" color="gray" aria-label={`Actions for ${title}`}>
                            <Ellipsis size={15} />
                          </ActionIcon>
                        </Menu.Target>
                        <Menu.Dropdown>
                          <Menu.Item onClick={() => setEditing({ id, title, action: "Rename" })}>Rename</Menu.Item>
                          <Menu.Item onClick={() => save(id)}>Export</Menu.Item>
                          <Menu.Item color="red" onClick={() => setEditing({ id, title, action: "Delete" })}>
                            Delete
                          </Menu.Item>
                        </Menu.Dropdown>
                      </Menu>
                    </Group>
                  );
                })}
              {more && limit < 1000 && (
                <Button variant="subtle" size="xs" flex="none" onClick={() => setLimit(Math.min(1000, limit * 3))}>
                  Show more
                </Button>
              )}
            </>
          )}
        </Loaded>
      </Stack>
      {editing && <Edit editing={editing} isCurrent={editing.id === current} close={() => setEditing(undefined)} />}
    </Stack>
  );
}

function Edit({
  editing: { id, title: before, action },
  isCurrent,
  close,
}: {
  editing: Editing;
  isCurrent: boolean;
  close(): void;
}): ReactNode {
  const [title, setTitle] = useState(before);
  const [, navigate] = useLocation();
  const [renaming, deleting] = [
    useChange("PATCH /v1/sessions/{id}", "GET /v1/sessions"),
    useChange("DELETE /v1/sessions/{id}", "GET /v1/sessions"),
  ];
  function deleted(): void {
    close();
    if (isCurrent) navigate("/chat");
  }
  return (
    <Modal opened onClose={close} title={`${action} the session`}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (action === "Rename") renaming.mutate({ params: { id }, body: { title } }, { onSuccess: close });
          else deleting.mutate({ params: { id } }, { onSuccess: deleted });
        }}
      >
        <Stack>
          {action === "Rename" ? (
            <TextInput
              label="Title"
              data-autofocus
              required
              maxLength={200}
              value={title}
              onChange={(event) => setTitle(event.target.value)}
            />
          ) : (
            <Text size="sm" className="verbatim">
              “{before}” goes for good. Its receipts stay.
            </Text>
          )}
          <Trouble error={renaming.error ?? deleting.error} />
          <Group justify="flex-end">
            <Button variant="default" onClick={close}>
              Cancel
            </Button>
            <Button type="submit" color={action === "Delete" ? "red.9" : undefined}>
              {action}
            </Button>
          </Group>
        </Stack>
      </form>
    </Modal>
  );
}
