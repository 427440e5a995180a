import { Anchor } from "@mantine/core";
import type { ReactNode } from "react";
import { Link, useParams } from "wouter";
import { useApi } from "../api/hooks.ts";
import { Label } from "../ui/label.tsx";
import { Empty, Loaded, Page } from "../ui/page.tsx";
import { timeOf } from "../ui/words.ts";
import { CouncilRun } from "./council-run.tsx";
import { CouncilStart } from "./council-start.tsx";
import { counted, Pager, Row, Rows, Section, Status, usePaging } from "./parts.tsx";

const limit = 20;

export default function CouncilsPage(): ReactNode {
  const { id } = useParams();
  return id ? (
    <CouncilRun key={id} id={id} />
  ) : (
    <Page title="Councils" about="Several models work through a workflow's steps to one result.">
      <CouncilStart />
      <Section title="Your runs">
        <Runs />
      </Section>
    </Page>
  );
}

function Runs(): ReactNode {
  const paging = usePaging<number>();
  const offset = paging.cursor ?? 0;
  return (
    <Loaded query={useApi("GET /v1/council-runs", { query: { offset, limit } }, { refetchInterval: 5000 })}>
      {({ runs, more }) => (
        <>
          {runs.length === 0 ? (
            <Empty title="No runs yet">A run goes on when you close this page, and only you see it.</Empty>
          ) : (
            <Rows name="Runs">
              {runs.map(({ id, council, status, label, finishedCalls, createdAtMs }) => (
                <Row
                  key={id}
                  title={
                    <Anchor component={Link} href={`/councils/${encodeURIComponent(id)}`} inherit>
                      {council}
                    </Anchor>
                  }
                  about={`${timeOf(createdAtMs)} · ${counted(finishedCalls, "call")}`}
                >
                  <Label label={label} />
                  <Status status={status} />
                </Row>
              ))}
            </Rows>
          )}
          <Pager paging={paging} next={more ? offset + limit : null} />
        </>
      )}
    </Loaded>
  );
}
