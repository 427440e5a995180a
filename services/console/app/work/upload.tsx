import "@mantine/dropzone/styles.css";
import { Button, Group, Paper, Progress, Stack, Text } from "@mantine/core";
import { Dropzone, type FileWithPath } from "@mantine/dropzone";
import { UploadCloud } from "lucide-react";
import { type ReactNode, useState } from "react";
import { api, type Notice, scope } from "../api/client.ts";
import { refresh } from "../api/hooks.ts";
import { counted, Row, Rows, Status } from "./parts.tsx";
import { type Sharing, SharingFields } from "./sharing.tsx";

type Item = { name: string; status: "queued" | "reading" | "added" | "refused"; about?: string };

const maxFiles = 500;

const nameOf = ({ path, name }: FileWithPath): string => (path ?? name).replace(/^\.?\//, "");

export function Upload(): ReactNode {
  const [sharing, setSharing] = useState<Sharing>({ label: "", readers: [] });
  const [items, setItems] = useState<Item[]>([]);
  const [added = 0, refused = 0] = ["added", "refused"].map(
    (end) => items.filter(({ status }) => status === end).length,
  );
  const busy = added + refused < items.length;

  async function add(files: FileWithPath[]): Promise<void> {
    const query = { label: sharing.label || undefined, readers: sharing.readers.join(",") || undefined };
    // The rest of a batch must not follow the person into another workspace.
    const headers = { "x-cloister-workspace": scope.workspace };
    setItems(files.map((file) => ({ name: nameOf(file), status: "queued" })));
    for (const [at, body] of files.entries()) {
      const name = nameOf(body);
      const tell = (status: Item["status"], about?: string): void =>
        setItems((all) => all.with(at, { name, status, about }));
      tell("reading");
      await api("PUT /v1/documents/{name}", { params: { name }, query, body, headers }).then(
        ({ passages, label }) => tell("added", `${counted(passages, "passage")}, ${label}`),
        ({ message, recovery = "" }: Notice) => tell("refused", `${message} ${recovery}`),
      );
    }
    await refresh("GET /v1/documents", "GET /v1/documents/{name}", "GET /v1/search");
  }

  function refuse(files: unknown[]): void {
    setItems([{ name: counted(files.length, "file"), status: "refused", about: `Add up to ${maxFiles} at a time.` }]);
  }

  return (
    <Paper component="section" aria-label="Add documents" withBorder p="md">
      <Stack gap="sm">
        <SharingFields value={sharing} unset="Your clearance" onChange={setSharing} />
        <Dropzone
          onDrop={add}
          onReject={refuse}
          maxFiles={maxFiles}
          disabled={busy}
          inputProps={{ "aria-label": "Files to add" }}
          bg="var(--surface)"
        >
          <Stack align="center" gap={2} py="xs" ta="center">
            <UploadCloud size={26} strokeWidth={1.5} />
            <Text fw={500}>Drop files or folders here, or choose files</Text>
            <Text size="sm" c="dimmed">
              PDF, DOCX, HTML, CSV, Markdown and text. A file replaces the document of its name.
            </Text>
          </Stack>
        </Dropzone>
        {items.length > 0 && (
          <>
            <Group justify="space-between">
              <Text size="sm" role="status">
                Added {added} of {items.length}
                {refused > 0 && `, ${refused} refused`}
              </Text>
              <Button variant="subtle" size="compact-sm" disabled={busy} onClick={() => setItems([])}>
                Dismiss
              </Button>
            </Group>
            {busy && <Progress aria-label="Upload" value={(100 * (added + refused + 0.5)) / items.length} animated />}
            <Rows name="Uploads">
              {Array.from(items.entries(), ([at, { name, status, about }]) => (
                <Row key={at} title={name} about={about}>
                  <Status status={status} />
                </Row>
              ))}
            </Rows>
          </>
        )}
      </Stack>
    </Paper>
  );
}
