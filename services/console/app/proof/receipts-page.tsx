import "@mantine/dropzone/styles.css";
import { Anchor, Button, Group, Switch, Text } from "@mantine/core";
import { Dropzone } from "@mantine/dropzone";
import { useInputState } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import { Download, FileCheck } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link, useParams } from "wouter";
import { admin } from "../api/admin.ts";
import { api, download } from "../api/client.ts";
import { useApi } from "../api/hooks.ts";
import { figure, Rows, State } from "../operate/parts.tsx";
import { useStanding } from "../shell/standing.ts";
import { Label } from "../ui/label.tsx";
import { Empty, Loaded, Page } from "../ui/page.tsx";
import { timeOf } from "../ui/words.ts";
import { Pager, usePaging } from "../work/parts.tsx";
import { jsonOf } from "./check.ts";
import { Verification } from "./verification.tsx";

export default function ReceiptsPage(): ReactNode {
  const { id } = useParams<{ id?: string }>();
  return id ? <OneReceipt key={id} id={id} /> : <Receipts />;
}

function Receipts(): ReactNode {
  const { workspace } = useStanding();
  const [dropped, setDropped] = useState<{ file: File; name: string }>();
  return (
    <Page
      title={dropped ? "Your bundle" : "Receipts"}
      about={
        <span className="verbatim">
          {dropped?.file.name ?? "Each turn leaves a signed receipt, which anyone can check."}
        </span>
      }
      actions={
        dropped && (
          <Button variant="default" onClick={() => setDropped(undefined)}>
            Back to receipts
          </Button>
        )
      }
    >
      <Dropzone
        multiple={false}
        inputProps={{ "aria-label": "Bundle to check" }}
        onDrop={([file]) => file && setDropped({ file, name: String(performance.now()) })}
      >
        <Group justify="center" gap="sm" py="xs" wrap="nowrap">
          <FileCheck size={26} strokeWidth={1.5} />
          <div>
            <Text size="sm" fw={500}>
              Drop a bundle here to check it, or choose a file
            </Text>
            <Text size="xs" c="dimmed">
              It stays in this browser.
            </Text>
          </div>
        </Group>
      </Dropzone>
      {dropped ? (
        <Verification name={dropped.name} bundle={() => jsonOf(dropped.file)} />
      ) : workspace ? (
        <OwnReceipts />
      ) : (
        <Empty title="You are in no workspace">
          Everyone's receipts are in the audit log, for operators and auditors.
        </Empty>
      )}
    </Page>
  );
}

function OwnReceipts(): ReactNode {
  const paging = usePaging<number>();
  const listed = useApi("GET /v1/receipts", { query: { before: paging.cursor } });
  return (
    <Loaded query={listed}>
      {({ receipts, next }) =>
        receipts.length === 0 ? (
          <Empty title="You have no receipts in this workspace yet">
            Ask something in the chat, and its receipt appears here.
          </Empty>
        ) : (
          <>
            <Rows
              name="Your receipts"
              rows={receipts}
              keyOf={({ id }) => id}
              columns={[
                {
                  title: "When",
                  of: ({ id, at }) => (
                    <Anchor component={Link} href={`/receipts/${id}`} size="sm">
                      {timeOf(Date.parse(at))}
                    </Anchor>
                  ),
                },
                { title: "Outcome", of: ({ outcome }) => <State state={outcome} /> },
                { title: "Label", of: ({ label }) => label && <Label label={label} /> },
                { title: "Model", wideOnly: true, of: ({ model }) => model },
                {
                  title: "Tokens",
                  wideOnly: true,
                  numeric: true,
                  of: ({ usage }) => figure(usage.inputTokens + usage.outputTokens),
                },
              ]}
            />
            <Pager paging={paging} next={next} />
          </>
        )
      }
    </Loaded>
  );
}

function OneReceipt({ id }: { id: string }): ReactNode {
  const { me, workspace } = useStanding();
  const [disclose, setDisclose] = useInputState(false);
  const bundle = useQuery({
    queryKey: ["bundle", id, disclose],
    // An auditor may fetch anyone's receipt, but never its content.
    queryFn: async (): Promise<unknown> =>
      me.role && !disclose
        ? JSON.parse((await admin("getReceipt", { id })).bundle)
        : api("GET /v1/receipts/{id}", { params: { id }, query: { disclose: String(disclose) } }),
    gcTime: 0,
    staleTime: Infinity,
  });
  const save = (): void =>
    download(`${id}.json`, new Blob([JSON.stringify(bundle.data)], { type: "application/json" }));
  return (
    <Page
      title="Receipt"
      about={<span className="verbatim">{id}</span>}
      actions={
        <Button variant="default" leftSection={<Download size={16} />} disabled={!bundle.data} onClick={save}>
          Download the bundle
        </Button>
      }
    >
      {workspace && (
        <Switch
          label="Disclose the question and the answer"
          description="Only the asker can. Whoever gets the download can then read them."
          checked={disclose}
          onChange={setDisclose}
        />
      )}
      <Loaded query={bundle}>{(found) => <Verification name={`${id} ${disclose}`} bundle={() => found} />}</Loaded>
    </Page>
  );
}
