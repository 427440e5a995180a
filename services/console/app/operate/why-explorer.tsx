import { Checkbox, Divider, Group, List, NativeSelect, SimpleGrid, Stack, Text } from "@mantine/core";
import { useDebouncedValue, useInputState } from "@mantine/hooks";
import { type ReactNode, useState } from "react";
import type { PolicyDocument } from "../../../../cells/policy/schema.ts";
import { type AdminAnswer, useAdmin } from "../api/admin.ts";
import { Label } from "../ui/label.tsx";
import { Loaded } from "../ui/page.tsx";
import { Panel, State } from "./parts.tsx";
import { usersOf } from "./policy.ts";
import { UserInput } from "./user-input.tsx";

export function WhyExplorer({ policy }: { policy: PolicyDocument }): ReactNode {
  const processes = useAdmin("listCells", {}).data?.cells ?? [];
  const [workspace, setWorkspace] = useInputState(policy.workspaces[0]?.id ?? "");
  const [typed, setTyped] = useState<string>();
  const [model, setModel] = useInputState("auto");
  const [label, setLabel] = useInputState("");
  const [attach, setAttach] = useInputState("");
  const [cell, setCell] = useInputState("");
  const [neverDegrade, setNeverDegrade] = useInputState(false);
  const users = usersOf(policy, workspace);
  const name = typed ?? users[0] ?? "";
  const [user] = useDebouncedValue(name.trim(), 300);
  const enabled = user !== "" && workspace !== "";
  const why = useAdmin(
    "explainRoute",
    { cell, user, workspace, model, label, neverDegrade, attach: attach ? [attach] : [] },
    { enabled },
  );
  const models = new Set(["auto", ...processes.flatMap((each) => each.models.map((offered) => offered.name))]);
  return (
    <Panel title="Why">
      <Text size="sm" c="dimmed">
        The route that a turn would take. Nothing is run.
      </Text>
      <SimpleGrid cols={2} spacing="sm">
        <NativeSelect
          label="Workspace"
          data={policy.workspaces.map(({ id }) => id)}
          value={workspace}
          onChange={setWorkspace}
        />
        <UserInput users={users} value={name} onChange={(event) => setTyped(event.target.value)} />
        <NativeSelect label="Model" data={[...models]} value={model} onChange={setModel} />
        <NativeSelect
          label="Label"
          data={[{ value: "", label: "Default" }, ...policy.labels]}
          value={label}
          onChange={setLabel}
        />
        <NativeSelect
          label="Attachment"
          data={[{ value: "", label: "None" }, "image", "audio", "pdf"]}
          value={attach}
          onChange={setAttach}
        />
        <NativeSelect
          label="Sent to"
          data={[...new Set(processes.map((each) => each.cell))]}
          value={cell || processes[0]?.cell}
          onChange={setCell}
        />
      </SimpleGrid>
      <Checkbox radius="sm" label="No other model may stand in" checked={neverDegrade} onChange={setNeverDegrade} />
      <Divider />
      <div role="status">
        {enabled ? (
          <Loaded query={why}>{(route) => <Route route={route} />}</Loaded>
        ) : (
          <Text size="sm" c="dimmed">
            Name a user of a workspace.
          </Text>
        )}
      </div>
    </Panel>
  );
}

function Route({ route: { kind, label, placement, explanation } }: { route: AdminAnswer<"explainRoute"> }): ReactNode {
  return (
    <Stack gap="xs">
      <Group gap="xs">
        <State state={kind} />
        <Label label={label} />
        {kind === "routed" && (
          <Text size="sm" c="dimmed">
            on {placement?.cell}
          </Text>
        )}
      </Group>
      <List size="sm" spacing={4} listStyleType="none" p={0}>
        {[...new Set(explanation)].map((line) => (
          <List.Item key={line} className="verbatim">
            {line}
          </List.Item>
        ))}
      </List>
    </Stack>
  );
}
