import { Anchor, NativeSelect } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { Link, useParams } from "wouter";
import type { Answer } from "../api/client.ts";
import { useApi } from "../api/hooks.ts";
import { Label } from "../ui/label.tsx";
import { Empty, Loaded, Page } from "../ui/page.tsx";
import { timeOf } from "../ui/words.ts";
import { ChangeReview } from "./change-review.tsx";
import { counted, Pager, Row, Rows, Status, useListBanner, usePaging } from "./parts.tsx";

type Stage = Answer<"GET /v1/changes/{id}">["status"];

const stages = [
  { value: "", label: "Any status" },
  { value: "proposed", label: "Proposed" },
  { value: "approved_for_testing", label: "Approved for testing" },
  { value: "released", label: "Released" },
  { value: "rejected", label: "Rejected" },
];

export default function ChangesPage(): ReactNode {
  const { id } = useParams();
  const [stage, setStage] = useState<Stage | "">("");
  if (id) return <ChangeReview key={id} id={id} />;
  return (
    <Page
      title="Changes"
      about="Proposed edits to files, for people to review. The cell never applies one."
      actions={
        <NativeSelect
          aria-label="Status"
          data={stages}
          value={stage}
          onChange={(event) => setStage(event.target.value as Stage)}
        />
      }
    >
      <Changes key={stage} stage={stage || undefined} />
    </Page>
  );
}

function Changes({ stage }: { stage: Stage | undefined }): ReactNode {
  const paging = usePaging<string>();
  const listed = useApi("GET /v1/changes", { query: { status: stage, after: paging.cursor, limit: 25 } });
  useListBanner(listed.data?.changes);
  return (
    <Loaded query={listed}>
      {({ changes, next }) => (
        <>
          {changes.length === 0 ? (
            <Empty title={stage ? "No change has this status" : "No changes to review"}>
              Run the council change-proposal, or send a diff with <code>cloister change propose</code>.
            </Empty>
          ) : (
            <Rows name="Changes">
              {changes.map(({ id, title, status, label, author, revisions, updatedAtMs }) => (
                <Row
                  key={id}
                  title={
                    <Anchor component={Link} href={`/changes/${id}`} inherit>
                      {title}
                    </Anchor>
                  }
                  about={`${author} · ${counted(revisions, "revision")} · ${timeOf(updatedAtMs)}`}
                >
                  <Label label={label} />
                  <Status status={status} />
                </Row>
              ))}
            </Rows>
          )}
          <Pager paging={paging} next={next} />
        </>
      )}
    </Loaded>
  );
}
