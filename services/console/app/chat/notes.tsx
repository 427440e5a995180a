import { ActionIcon, Button, Group, Paper, Stack, Text, Textarea } from "@mantine/core";
import { Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useApi, useChange } from "../api/hooks.ts";
import { Label } from "../ui/label.tsx";
import { Empty, Loaded } from "../ui/page.tsx";
import { Trouble } from "../ui/trouble.tsx";

export function Notes(): ReactNode {
  const [text, setText] = useState("");
  const [pinning, removing] = [
    useChange("POST /v1/notes", "GET /v1/notes"),
    useChange("DELETE /v1/notes/{id}", "GET /v1/notes"),
  ];
  return (
    <Stack>
      <Textarea
        label="Remember this"
        description="The assistant is shown it in your sessions in this workspace."
        maxLength={1000}
        rows={3}
        value={text}
        onChange={(event) => setText(event.target.value)}
      />
      <Button
        disabled={!text.trim()}
        onClick={() => pinning.mutate({ body: { text } }, { onSuccess: () => setText("") })}
      >
        Pin
      </Button>
      <Trouble error={pinning.error ?? removing.error} />
      <Loaded query={useApi("GET /v1/notes")}>
        {({ notes }) =>
          notes.length === 0 ? (
            <Empty title="No notes yet" />
          ) : (
            notes.map((note) => (
              <Paper key={note.id} withBorder p="sm">
                <Text size="sm" className="verbatim">
                  {note.text ?? "Withheld"}
                </Text>
                <Group justify="space-between" mt={4}>
                  <Label label={note.label} />
                  <ActionIcon
                    variant="subtle"
                    color="gray"
                    aria-label="Forget this note"
                    onClick={() => removing.mutate({ params: { id: note.id } })}
                  >
                    <Trash2 size={15} />
                  </ActionIcon>
                </Group>
              </Paper>
            ))
          )
        }
      </Loaded>
    </Stack>
  );
}
