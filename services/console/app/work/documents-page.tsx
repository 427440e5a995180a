import { ActionIcon, Anchor, Button, Drawer, Group, Modal, Stack, Text, TextInput } from "@mantine/core";
import { useDebouncedValue, useDisclosure } from "@mantine/hooks";
import { Search, Trash2, UserRoundCog } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Answer } from "../api/client.ts";
import { useApi, useChange } from "../api/hooks.ts";
import { useStanding } from "../shell/standing.ts";
import { Label } from "../ui/label.tsx";
import { Empty, Loaded, Page } from "../ui/page.tsx";
import { Trouble } from "../ui/trouble.tsx";
import { timeOf } from "../ui/words.ts";
import { Confirm, counted, Pager, Row, Rows, useListBanner, usePaging } from "./parts.tsx";
import { Passage, Passages } from "./passages.tsx";
import { type Sharing, SharingFields } from "./sharing.tsx";
import { Upload } from "./upload.tsx";

type Listing = Answer<"GET /v1/documents">["documents"][number];
type Place = { name: string; at?: number };
type Read = (place: Place) => void;

const stale = ["GET /v1/documents", "GET /v1/documents/{name}", "GET /v1/search"] as const;

const belowBanner = { inner: { top: 22 }, overlay: { top: 22 } };

export default function DocumentsPage(): ReactNode {
  const [typed, setTyped] = useState("");
  const [q] = useDebouncedValue(typed.trim(), 250);
  const [place, read] = useState<Place>();
  return (
    <Page title="Documents" about="What the assistant may cite. Each person finds only what they may read.">
      <Upload />
      <TextInput
        type="search"
        aria-label="Search the documents"
        placeholder="Search the documents"
        leftSection={<Search size={16} />}
        maxLength={2000}
        value={typed}
        onChange={(event) => setTyped(event.target.value)}
      />
      {q ? <Results q={q} read={read} /> : <Library read={read} />}
      <Drawer
        opened={place !== undefined}
        onClose={() => read(undefined)}
        position="right"
        size="lg"
        title={place?.name}
        styles={belowBanner}
        classNames={{ title: "verbatim" }}
      >
        {place && <Passages {...place} />}
      </Drawer>
    </Page>
  );
}

function Opener({ read, ...place }: Place & { read: Read }): ReactNode {
  return (
    <Anchor component="button" size="sm" fw={500} ta="left" className="verbatim" onClick={() => read(place)}>
      {place.name}
    </Anchor>
  );
}

function Results({ q, read }: { q: string; read: Read }): ReactNode {
  const listed = useApi("GET /v1/search", { query: { q, limit: 20 } });
  useListBanner(listed.data?.results);
  return (
    <Loaded query={listed}>
      {({ results }) => (
        <Stack gap="xs">
          {results.length === 0 && <Empty title="No passage matches">Try other words.</Empty>}
          {results.map((passage) => (
            <Passage key={`${passage.documentId} ${passage.number}`} passage={passage}>
              <Opener name={passage.document} at={passage.number} read={read} />
            </Passage>
          ))}
        </Stack>
      )}
    </Loaded>
  );
}

function Library({ read }: { read: Read }): ReactNode {
  const paging = usePaging<string>();
  const listed = useApi("GET /v1/documents", { query: { after: paging.cursor, limit: 25 } });
  useListBanner(listed.data?.documents);
  return (
    <Loaded query={listed}>
      {({ documents, next }) => (
        <>
          {documents.length === 0 ? (
            <Empty title="No documents yet">Add one above, and ask about it in a chat.</Empty>
          ) : (
            <Rows name="Documents">
              {documents.map((listing) => (
                <DocumentRow key={listing.id} listing={listing} read={read} />
              ))}
            </Rows>
          )}
          <Pager paging={paging} next={next} />
        </>
      )}
    </Loaded>
  );
}

function DocumentRow({ listing, read }: { listing: Listing; read: Read }): ReactNode {
  const { name, format, passages, updatedAt, uploader, party, aliased, readers } = listing;
  const { me, workspace } = useStanding();
  const [sharing, { open, close }] = useDisclosure();
  const removing = useChange("DELETE /v1/documents/{name}", ...stale);
  const facts = [
    format.toUpperCase(),
    counted(passages, "passage"),
    aliased ? `from ${party}, in aliases` : `from ${uploader}`,
    readers && `for ${readers.includes("*") ? "every member" : readers.join(", ") || uploader}`,
    timeOf(Date.parse(updatedAt)),
  ];
  return (
    <Row title={<Opener name={name} read={read} />} about={facts.filter(Boolean).join(" · ")}>
      <Label label={listing.label} />
      {!aliased && (uploader === me.user || workspace?.role === "owner") && (
        <>
          <ActionIcon
            variant="subtle"
            color="gray"
            title="Label and readers"
            aria-label={`Share ${name}`}
            onClick={open}
          >
            <UserRoundCog size={16} />
          </ActionIcon>
          <Modal opened={sharing} onClose={close} title="Label and readers" size="lg" centered>
            <Share listing={listing} done={close} />
          </Modal>
          <Confirm
            verb="Delete"
            what="this document"
            change={removing}
            asked={{ params: { name } }}
            trigger={(ask) => (
              <ActionIcon variant="subtle" color="gray" title="Delete" aria-label={`Delete ${name}`} onClick={ask}>
                <Trash2 size={16} />
              </ActionIcon>
            )}
          >
            {name} is deleted for everyone, and the answers that drew on it are withheld.
          </Confirm>
        </>
      )}
    </Row>
  );
}

function Share({ listing: { name, label, readers = [] }, done }: { listing: Listing; done(): void }): ReactNode {
  const [sharing, setSharing] = useState<Sharing>({ label, readers });
  const saving = useChange("PATCH /v1/documents/{name}", ...stale);
  // An owner whom the readers leave out may change only the label.
  const body = { label: sharing.label, readers: sharing.readers === readers ? undefined : sharing.readers };
  return (
    <Stack>
      <Text size="sm" fw={500} className="verbatim">
        {name}
      </Text>
      <SharingFields value={sharing} onChange={setSharing} />
      <Trouble error={saving.error} />
      <Group justify="flex-end">
        <Button
          loading={saving.isPending}
          disabled={body.readers?.length === 0}
          onClick={() => saving.mutate({ params: { name }, body }, { onSuccess: done })}
        >
          Save
        </Button>
      </Group>
    </Stack>
  );
}
