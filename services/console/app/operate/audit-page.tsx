import { Anchor, Button, Group, NativeSelect, SimpleGrid, Text, TextInput } from "@mantine/core";
import type { ReactNode } from "react";
import { Link, useSearchParams } from "wouter";
import type { Receipt } from "../../../../proto/cloister/admin/v1/admin_pb.ts";
import { useAdmin } from "../api/admin.ts";
import { Empty, Loaded, Page } from "../ui/page.tsx";
import { timeOf } from "../ui/words.ts";
import { Pager, usePaging } from "../work/parts.tsx";
import { Rows, State } from "./parts.tsx";

const fields = [
  { name: "workspace", label: "Workspace" },
  { name: "user", label: "User" },
  { name: "model", label: "Model" },
  { name: "kind", label: "Outcome or action", placeholder: "Such as refused" },
  { name: "from", label: "First day", type: "date" },
  { name: "to", label: "Last day", type: "date" },
];

/** Local midnight, since the times are shown as local ones. */
function startOf(day: string | undefined, daysLater = 0): bigint | undefined {
  const date = new Date(`${day}T00:00`);
  const ms = date.setDate(date.getDate() + daysLater);
  return Number.isNaN(ms) ? undefined : BigInt(Math.max(0, ms));
}

function subjectOf({ workspace, user, statement }: Receipt): string {
  return workspace ? `${user} in ${workspace}` : (JSON.parse(statement).subject[0]?.name ?? "");
}

/** The filters are in the address, so that they outlast a visit to a receipt. */
export default function AuditPage(): ReactNode {
  const [search, setSearch] = useSearchParams();
  const { cell, from, to, workspace, user, model, kind } = Object.fromEntries(search);
  const paging = usePaging<bigint>();
  const cells = [...new Set(useAdmin("listCells", {}).data?.cells.map((each) => each.cell))];
  const where = { workspace, user, model, kind, fromMs: startOf(from), toMs: startOf(to, 1) };
  const log = useAdmin("listReceipts", { cell, where, before: paging.cursor, limit: 50 });
  function filter(entries: Iterable<[string, unknown]>): void {
    paging.setTrail([]);
    setSearch([...entries].map(([name, value]) => [name, String(value).trim()]).filter(([, value]) => value));
  }
  return (
    <Page title="Audit log" about="Every turn and every operator's action, the newest first. It holds no content.">
      <form
        aria-label="Filters"
        onSubmit={(event) => {
          event.preventDefault();
          filter(new FormData(event.currentTarget));
        }}
      >
        <SimpleGrid key={String(search)} cols={{ base: 2, sm: 4 }} spacing="xs">
          {fields.map((field) => (
            <TextInput key={field.name} {...field} maxLength={256} defaultValue={search.get(field.name) ?? ""} />
          ))}
          <NativeSelect key={cells.length} name="cell" label="Cell" data={cells} defaultValue={cell} />
          <Group align="flex-end" gap="xs" grow wrap="nowrap">
            <Button type="submit" px={0}>
              Filter
            </Button>
            <Button variant="default" px={0} onClick={() => filter([])}>
              Clear
            </Button>
          </Group>
        </SimpleGrid>
      </form>
      <Loaded query={log}>
        {({ receipts, more }) =>
          receipts.length === 0 ? (
            <Empty title="Nothing in the log matches">Clear a filter, or choose another cell.</Empty>
          ) : (
            <>
              <Rows
                name="The log"
                rows={receipts}
                keyOf={({ id }) => id}
                columns={[
                  { title: "Leaf", wideOnly: true, of: ({ position }) => String(position) },
                  {
                    title: "When",
                    of: ({ id, atMs }) => (
                      <Anchor component={Link} href={`/receipts/${id}`} size="sm">
                        {timeOf(atMs)}
                      </Anchor>
                    ),
                  },
                  {
                    title: "What",
                    of: (leaf) => (
                      <>
                        <State state={leaf.kind} />
                        <Text size="xs" hiddenFrom="md" className="verbatim">
                          {subjectOf(leaf)}
                        </Text>
                      </>
                    ),
                  },
                  {
                    title: "Subject",
                    wideOnly: true,
                    of: (leaf) => <span className="verbatim">{subjectOf(leaf)}</span>,
                  },
                  { title: "Model", wideOnly: true, of: (leaf) => leaf.model },
                ]}
              />
              <Pager paging={paging} next={more ? (receipts.at(-1)?.position ?? null) : null} />
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
