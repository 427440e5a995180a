import { Alert, Button, Group, NativeSelect, Text, Textarea } from "@mantine/core";
import { useInputState } from "@mantine/hooks";
import { type ReactNode, useState } from "react";
import type { Answer } from "../api/client.ts";
import { useApi, useChange } from "../api/hooks.ts";
import { useStanding } from "../shell/standing.ts";
import { Loaded, Page } from "../ui/page.tsx";
import { Trouble } from "../ui/trouble.tsx";
import { timeOf } from "../ui/words.ts";
import { Confirmed, figure, Panel, Rows, State } from "./parts.tsx";

const read = "GET /v1/organizations/{id}/instructions";

export default function InstructionsPage(): ReactNode {
  const { administers } = useStanding().me;
  const [id, setId] = useInputState(administers[0] ?? "");
  const instructions = useApi(read, { params: { id } });
  return (
    <Page
      title="Instructions"
      about="House rules for the assistant. They grant nothing, and never apply in a clean room."
      actions={
        administers.length > 1 && (
          <NativeSelect aria-label="Organisation" data={administers} value={id} onChange={setId} />
        )
      }
    >
      <Loaded query={instructions}>
        {(saved) => <Editor key={`${id} ${saved.source === "policy" && saved.changedAtMs}`} id={id} saved={saved} />}
      </Loaded>
    </Page>
  );
}

function Editor({ id, saved }: { id: string; saved: Answer<typeof read> }): ReactNode {
  const [draft, setDraft] = useState<string>();
  const save = useChange("PUT /v1/organizations/{id}/instructions", read);
  const reset = useChange("DELETE /v1/organizations/{id}/instructions", read);
  const [text, edited] = [draft ?? saved.text, saved.source === "administrators"];
  const everywhere = saved.cells.every(({ state }) => state === "holds");
  const origin = edited ? `Saved ${timeOf(saved.changedAtMs ?? 0)}.` : "As the policy has them.";
  const dropDraft = (): void => setDraft(undefined);
  return (
    <>
      <Textarea
        label={`Instructions of ${id}`}
        description="Every model that a session uses is given them, so keep secrets out. Each change is logged."
        placeholder="Use British spelling, and give dates as 3 March 2027."
        rows={10}
        descriptionProps={{ mb: 6 }}
        resize="vertical"
        value={text}
        error={text.length > saved.maxChars && `They may be up to ${figure(saved.maxChars)} characters.`}
        onChange={(event) => setDraft(event.target.value)}
      />
      <Trouble error={save.error} />
      <Group gap="sm">
        <Button
          loading={save.isPending}
          disabled={text.length > saved.maxChars}
          onClick={() => save.mutate({ params: { id }, body: { text } }, { onSuccess: dropDraft })}
        >
          Save
        </Button>
        <Text size="sm" c="dimmed" role="status">
          {text === saved.text ? origin : "Not saved yet."}
        </Text>
        <Text size="sm" c="dimmed" ml="auto">
          {figure(text.length)} of {figure(saved.maxChars)}
        </Text>
        {(edited || !everywhere) && (
          <Confirmed verb="Reset" what="the instructions" change={reset} asked={{ params: { id } }}>
            This text is deleted, and the policy's holds again.
          </Confirmed>
        )}
      </Group>
      {saved.withheld > 0 && (
        <Alert color="yellow">
          Part of the text reads as an attempt to override the assistant, and is kept from the model. Reword it.
        </Alert>
      )}
      <Panel title="Where they hold">
        {!everywhere && (
          <Alert color="yellow">Not every cell is known to have this text. Save again once all can be reached.</Alert>
        )}
        <Rows
          name="Homes"
          rows={saved.cells}
          keyOf={({ cell }) => cell}
          columns={[
            { title: "Cell", of: ({ cell }) => cell },
            { title: "Workspaces", of: ({ workspaces }) => workspaces.join(", ") || "None yet" },
            { title: "State", of: ({ state }) => <State state={state} /> },
          ]}
        />
      </Panel>
    </>
  );
}
