import { Alert, Button, Code, Group, Modal, NativeSelect, Stack, Text } from "@mantine/core";
import { useDisclosure, useInputState } from "@mantine/hooks";
import { Plus } from "lucide-react";
import type { ReactNode } from "react";
import { useAdmin, useOrder } from "../api/admin.ts";
import { useStanding } from "../shell/standing.ts";
import { CopyIcon } from "../ui/markdown.tsx";
import { Empty, Loaded, Page } from "../ui/page.tsx";
import { Trouble } from "../ui/trouble.tsx";
import { timeOf } from "../ui/words.ts";
import { Pager, usePaging } from "../work/parts.tsx";
import { Confirmed, Rows, State } from "./parts.tsx";
import { usePolicy, usersOf } from "./policy.ts";
import { UserInput } from "./user-input.tsx";

const kinds = [
  { value: "", label: "A member of a workspace" },
  { value: "auditor", label: "An auditor, who only reads" },
  { value: "operator", label: "An operator" },
];

const lifetimes = [
  ...["7", "30", "90", "365"].map((value) => ({ value, label: `In ${value} days` })),
  { value: "0", label: "Never" },
];

export default function KeysPage(): ReactNode {
  const operator = useStanding().me.role === "operator";
  const [creating, { open, close }] = useDisclosure();
  const paging = usePaging<string>();
  const listed = useAdmin("listKeys", { after: paging.cursor });
  const revoke = useOrder("revokeKey", "listKeys");
  return (
    <Page
      title="Keys"
      about="A key names one user in one workspace, or one role. The cell keeps only its hash."
      actions={
        operator && (
          <Button leftSection={<Plus size={16} />} onClick={open}>
            New key
          </Button>
        )
      }
    >
      {revoke.data?.warning && <Alert color="yellow">{revoke.data.warning}</Alert>}
      <Loaded query={listed}>
        {({ keys, more }) =>
          keys.length === 0 ? (
            <Empty title="There are no keys">Programs need one to call the API.</Empty>
          ) : (
            <>
              <Rows
                name="Keys"
                rows={keys}
                keyOf={({ id }) => id}
                columns={[
                  {
                    title: "User",
                    of: ({ user, agent, id }) => (
                      <>
                        <Text size="sm" className="verbatim">
                          {user}
                          {agent && ` (${agent})`}
                        </Text>
                        <Text size="xs" c="dimmed" ff="monospace">
                          {id}
                        </Text>
                      </>
                    ),
                  },
                  { title: "For", of: ({ workspace, role }) => (role ? <State state={role} /> : workspace) },
                  { title: "Created", wideOnly: true, of: ({ createdAtMs }) => timeOf(createdAtMs) },
                  {
                    title: "Expires",
                    wideOnly: true,
                    of: ({ expiresAtMs }) => (expiresAtMs ? timeOf(expiresAtMs) : "Never"),
                  },
                  {
                    title: "State",
                    of: ({ id, user, state }) => (
                      <Group justify="space-between" gap={6}>
                        <State state={state} />
                        {operator && state !== "revoked" && (
                          <Confirmed verb="Revoke" what={`key ${id}`} change={revoke} asked={{ key: id }}>
                            This key of {user} stops working for good, and so does any browser that signed in with it.
                          </Confirmed>
                        )}
                      </Group>
                    ),
                  },
                ]}
              />
              <Pager paging={paging} next={(more && keys.at(-1)?.id) || null} />
            </>
          )
        }
      </Loaded>
      <Modal opened={creating} onClose={close} title="New key" centered closeOnClickOutside={false}>
        <NewKey done={close} />
      </Modal>
    </Page>
  );
}

function NewKey({ done }: { done(): void }): ReactNode {
  const policy = usePolicy();
  const workspaces = policy?.workspaces.map(({ id }) => id) ?? [];
  const [role, setRole] = useInputState("");
  const [chosen, choose] = useInputState("");
  const [user, setUser] = useInputState("");
  const [days, setDays] = useInputState("90");
  const creating = useOrder("createKey", "listKeys");
  const workspace = role ? "" : chosen || (workspaces[0] ?? "");
  if (creating.data)
    return (
      <Stack>
        <Text size="sm" role="status">
          Copy the key now. It is not shown again.
        </Text>
        <Group wrap="nowrap" gap="xs">
          <Code block className="verbatim" flex={1}>
            {creating.data.key}
          </Code>
          <CopyIcon text={creating.data.key} what="the key" />
        </Group>
        {creating.data.warning && <Alert color="yellow">{creating.data.warning}</Alert>}
        <Button onClick={done} autoFocus>
          Done
        </Button>
      </Stack>
    );
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        creating.mutate({ role, workspace, user: user.trim(), lifetimeSeconds: BigInt(days) * 86_400n });
      }}
    >
      <Stack gap="sm">
        <NativeSelect label="Holder" data={kinds} value={role} onChange={setRole} data-autofocus />
        {!role && <NativeSelect label="Workspace" data={workspaces} value={workspace} onChange={choose} />}
        <UserInput users={usersOf(policy, workspace)} value={user} onChange={setUser} />
        <NativeSelect label="Expires" data={lifetimes} value={days} onChange={setDays} />
        <Trouble error={creating.error} />
        <Button type="submit" mt="xs" loading={creating.isPending}>
          Create
        </Button>
      </Stack>
    </form>
  );
}
