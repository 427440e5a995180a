import { Button, FileInput, Group, NativeSelect, Paper, SimpleGrid, Stack, Textarea } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { Paperclip } from "lucide-react";
import { type FormEvent, type ReactNode, useState } from "react";
import { useLocation } from "wouter";
import { type Answer, api } from "../api/client.ts";
import { useApi } from "../api/hooks.ts";
import { Trouble } from "../ui/trouble.tsx";
import { Row, Rows, Status, Warnings } from "./parts.tsx";
import { LabelField } from "./sharing.tsx";

type Preflight = Answer<"POST /v1/council-runs/preflight">;

const maxFileBytes = 1_600_000;

async function attached(file: File): Promise<{ name: string; text: string }> {
  if (file.size > maxFileBytes) throw new Error(`${file.name} is too large. A run holds 400,000 characters.`);
  const text = await file.text();
  if (/[\0\ufffd]/.test(text)) throw new Error(`${file.name} is not UTF-8 text. Add it to the documents instead.`);
  return { name: file.name, text };
}

export function CouncilStart(): ReactNode {
  const [, navigate] = useLocation();
  const offered = useApi("GET /v1/councils");
  const [council, setCouncil] = useState("peer-review");
  const [task, setTask] = useState("");
  const [label, setLabel] = useState("");
  const [files, setFiles] = useState<File[]>([]);
  const trying = useMutation({
    async mutationFn(start: boolean): Promise<Preflight> {
      const body = { council, task, label: label || undefined, files: await Promise.all(files.map(attached)) };
      const preflight = await api("POST /v1/council-runs/preflight", { body });
      if (start && preflight.ready) navigate(`/councils/${(await api("POST /v1/council-runs", { body })).id}`);
      return preflight;
    },
  });
  function submit(event: FormEvent): void {
    event.preventDefault();
    trying.mutate(true);
  }
  const councils = offered.data?.councils ?? [];
  return (
    <Paper component="form" aria-label="Start a run" withBorder p="md" onSubmit={submit} onChange={trying.reset}>
      <Stack gap="sm">
        <NativeSelect
          label="Workflow"
          description={councils.find(({ name }) => name === council)?.description}
          inputWrapperOrder={["label", "input", "description"]}
          data={councils.map(({ name }) => name)}
          value={council}
          onChange={(event) => setCouncil(event.target.value)}
        />
        <Textarea
          label="Task"
          placeholder="What should the council work on?"
          rows={4}
          resize="vertical"
          value={task}
          onChange={(event) => setTask(event.target.value)}
        />
        <SimpleGrid cols={{ base: 1, xs: 2 }} spacing="sm">
          <FileInput
            label="Files"
            placeholder="Text files, shown to every member"
            leftSection={<Paperclip size={16} />}
            leftSectionPointerEvents="none"
            multiple
            clearable
            clearButtonProps={{ "aria-label": "Remove the files" }}
            value={files}
            onChange={setFiles}
          />
          <LabelField value={label} unset="The workspace's" onChange={setLabel} />
        </SimpleGrid>
        <Trouble error={trying.error ?? offered.error} />
        {trying.data && <Readiness {...trying.data} />}
        <Group gap="xs">
          <Button type="submit" disabled={!task.trim()} loading={trying.isPending}>
            Start the run
          </Button>
          <Button variant="default" disabled={!task.trim() || trying.isPending} onClick={() => trying.mutate(false)}>
            Check who takes part
          </Button>
        </Group>
      </Stack>
    </Paper>
  );
}

function Readiness({ problems, members }: Preflight): ReactNode {
  return (
    <>
      {problems.length > 0 && <Warnings title="It cannot start yet" all={problems} />}
      {members.length > 0 && <Members members={members} />}
    </>
  );
}

export function Members({ members }: Pick<Preflight, "members">): ReactNode {
  return (
    <Rows name="Members">
      {members.map(({ name, role, model, host, route, standby, absent }) => (
        <Row key={`${role} ${name}`} title={`${role}: ${model}`} about={absent ?? `on ${host}, ${route} route`}>
          {(absent || standby) && <Status status={absent ? "absent" : "standby"} />}
        </Row>
      ))}
    </Rows>
  );
}
