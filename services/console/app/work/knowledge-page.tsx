import {
  Button,
  Group,
  Modal,
  NumberInput,
  Paper,
  SimpleGrid,
  Stack,
  Tabs,
  Text,
  Textarea,
  TextInput,
} from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { Plus } from "lucide-react";
import { type FormEvent, type ReactNode, useState } from "react";
import type { Answer } from "../api/client.ts";
import { useApi, useChange } from "../api/hooks.ts";
import { Label } from "../ui/label.tsx";
import { Empty, Loaded, Page } from "../ui/page.tsx";
import { Trouble } from "../ui/trouble.tsx";
import { timeOf } from "../ui/words.ts";
import { Confirm, Pager, Spelt, useListBanner, usePaging } from "./parts.tsx";
import { LabelField } from "./sharing.tsx";

type Entry = Answer<"GET /v1/knowledge/{id}">;
type Shelf = Entry["status"];

const shelves: Record<Shelf, [title: string, meaning: string]> = {
  candidate: ["Candidates", "Every entry starts here, and waits for a reviewer."],
  stale: ["Stale", "An entry comes here when the document that it rests on changes."],
  active: ["Active", "Approved entries, which the assistant uses where they bear on a question."],
  expired: ["Expired", "An entry comes here when its approval runs out."],
  rejected: ["Rejected", "The record of what reviewers turned down."],
  retired: ["Retired", "The record of what was taken out of use."],
};

const origins = { person: "Written by", document: "Copied by", model: "Proposed by a model for" };

export default function KnowledgePage(): ReactNode {
  const [shelf, setShelf] = useState<Shelf>("candidate");
  const [adding, { open, close }] = useDisclosure();
  function added(): void {
    close();
    setShelf("candidate");
  }
  return (
    <Page
      title="Knowledge"
      about="Short entries that reach the assistant's prompt once a person has approved them."
      actions={
        <Button leftSection={<Plus size={16} />} onClick={open}>
          Add an entry
        </Button>
      }
    >
      <Tabs value={shelf} onChange={(chosen) => setShelf(chosen as Shelf)} keepMounted={false}>
        <Tabs.List aria-label="Status" className="shelves">
          {Object.entries(shelves).map(([value, [title]]) => (
            <Tabs.Tab key={value} value={value}>
              {title}
            </Tabs.Tab>
          ))}
        </Tabs.List>
        {Object.keys(shelves).map((value) => (
          <Tabs.Panel key={value} value={value} pt="md">
            <Entries status={value as Shelf} />
          </Tabs.Panel>
        ))}
      </Tabs>
      <Modal opened={adding} onClose={close} title="Add an entry" size="lg" centered>
        <Proposal done={added} />
      </Modal>
    </Page>
  );
}

function Entries({ status }: { status: Shelf }): ReactNode {
  const paging = usePaging<string>();
  const listed = useApi("GET /v1/knowledge", { query: { status, after: paging.cursor, limit: 25 } });
  useListBanner(listed.data?.entries);
  return (
    <Loaded query={listed}>
      {({ entries, next }) => (
        <Stack gap="sm">
          {entries.length === 0 && <Empty title={`No ${status} entries`}>{shelves[status][1]}</Empty>}
          {entries.map((entry) => (
            <EntryCard key={entry.id} entry={entry} />
          ))}
          <Pager paging={paging} next={next} />
        </Stack>
      )}
    </Loaded>
  );
}

function EntryCard({ entry }: { entry: Entry }): ReactNode {
  const { id, hash, status, text, provenance, author, reviewer, source, createdAt, expiresAt } = entry;
  const reviewing = useChange("POST /v1/knowledge/{id}/review", "GET /v1/knowledge");
  const retiring = useChange("POST /v1/knowledge/{id}/retire", "GET /v1/knowledge");
  const params = { id };
  const facts = [
    `${origins[provenance]} ${author}, ${timeOf(Date.parse(createdAt))}`,
    source && `from ${source.document}${source.passage ? `, passage ${source.passage}` : ""}`,
    reviewer && `reviewed by ${reviewer}`,
    expiresAt && `until ${timeOf(Date.parse(expiresAt))}`,
  ];
  const quiet = (verb: string) => (ask: () => void) => (
    <Button size="xs" variant="default" onClick={ask}>
      {verb}
    </Button>
  );
  return (
    <Paper component="article" withBorder p="md">
      <Stack gap="xs" className="verbatim">
        <Group justify="space-between" align="flex-start" wrap="nowrap">
          <Text>
            <Spelt text={text} />
          </Text>
          <Label label={entry.label} />
        </Group>
        {status === "stale" && (
          <Paper p="sm" bg="var(--mantine-color-yellow-light)">
            <Text size="xs" fw={600}>
              {source?.refreshed ? "Its source now says" : "Its source has changed"}
            </Text>
            <Text size="sm">
              <Spelt text={source?.refreshed ?? ""} />
            </Text>
          </Paper>
        )}
        <Text size="xs" c="dimmed">
          {facts.filter(Boolean).join(" · ")}
        </Text>
        <Trouble error={reviewing.error} />
        {status !== "rejected" && status !== "retired" && (
          <Group gap="xs">
            {status !== "active" && (
              <Button
                size="xs"
                loading={reviewing.isPending}
                onClick={() => reviewing.mutate({ params, body: { approve: true, hash } })}
              >
                {status === "stale" && provenance === "document" ? "Approve the new text" : "Approve"}
              </Button>
            )}
            {status === "candidate" ? (
              <Confirm
                verb="Reject"
                what="this entry"
                change={reviewing}
                asked={{ params, body: { approve: false, hash } }}
                trigger={quiet("Reject")}
              >
                It is out of use for good. Its record stays.
              </Confirm>
            ) : (
              <Confirm verb="Retire" what="this entry" change={retiring} asked={{ params }} trigger={quiet("Retire")}>
                It is out of use for good. Its record and earlier answers stay.
              </Confirm>
            )}
          </Group>
        )}
      </Stack>
    </Paper>
  );
}

function Proposal({ done }: { done(): void }): ReactNode {
  const [label, setLabel] = useState("");
  const adding = useChange("POST /v1/knowledge", "GET /v1/knowledge");
  function submit(event: FormEvent<HTMLFormElement>): void {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const [text, document, passage, expires] = ["text", "document", "passage", "expires"].map(
      (name) => String(form.get(name)).trim() || undefined,
    );
    const source = document ? { document, passage: Number(passage) || undefined } : undefined;
    adding.mutate({ body: { text, source, expires, label: label || undefined } }, { onSuccess: done });
  }
  return (
    <form onSubmit={submit}>
      <Stack gap="sm">
        <Textarea
          name="text"
          label="Text"
          description="Leave it empty to copy the source."
          rows={4}
          maxLength={4000}
          data-autofocus
        />
        <SimpleGrid cols={{ base: 1, xs: 2 }} spacing="sm">
          <TextInput name="document" label="Source document" placeholder="None" maxLength={255} />
          <NumberInput
            name="passage"
            label="Passage"
            placeholder="All of it"
            min={1}
            allowDecimal={false}
            hideControls
          />
          <LabelField value={label} unset="Automatic" onChange={setLabel} />
          <TextInput name="expires" type="date" label="Expires" />
        </SimpleGrid>
        <Trouble error={adding.error} />
        <Button type="submit" ml="auto" loading={adding.isPending}>
          Add as a candidate
        </Button>
      </Stack>
    </form>
  );
}
