import { Alert, Badge, Button, Group, Paper, Progress, SimpleGrid, Stack, Text, Title } from "@mantine/core";
import { TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { Process } from "../../../../proto/cloister/admin/v1/admin_pb.ts";
import { useAdmin, useOrder } from "../api/admin.ts";
import { useStanding } from "../shell/standing.ts";
import { Label } from "../ui/label.tsx";
import { Loaded, Page } from "../ui/page.tsx";
import { Trouble } from "../ui/trouble.tsx";
import { timeOf } from "../ui/words.ts";
import { Confirmed, Figure, Panel, State } from "./parts.tsx";
import { usePolicy } from "./policy.ts";

const distinct = (names: string[]): string[] => [...new Set(names)].sort();
const turnsOf = (processes: Process[]): number => processes.reduce((sum, { turns }) => sum + turns, 0);

export default function FabricPage(): ReactNode {
  const view = useAdmin("listCells", {}, { refetchInterval: 2000 });
  const homes = distinct(usePolicy()?.workspaces.flatMap(({ home }) => home ?? []) ?? []);
  return (
    <Page title="Fabric" about="The live cells, by region. This page follows them as they change.">
      <Loaded query={view}>
        {({ cells, fabric }) => {
          const [ids, regions] = [distinct(cells.map(({ cell }) => cell)), distinct(cells.map(({ region }) => region))];
          const absent = fabric ? homes.filter((home) => !ids.includes(home)) : [];
          return (
            <>
              <SimpleGrid cols={{ base: 2, sm: 4 }}>
                <Figure name="This cell">{fabric?.state.replace("_", " ") ?? "alone"}</Figure>
                <Figure name="Cells">{ids.length}</Figure>
                <Figure name="Regions">{regions.length}</Figure>
                <Figure name="Open turns">{turnsOf(cells)}</Figure>
              </SimpleGrid>
              {absent.length > 0 && (
                <Alert color="red" icon={<TriangleAlert size={18} />}>
                  Home to workspaces, and not live: {absent.join(", ")}.
                </Alert>
              )}
              <Group align="stretch" grow preventGrowOverflow={false}>
                {regions.map((region) => (
                  <Panel key={region} title={region || "No region"}>
                    <Group align="stretch">
                      {distinct(cells.flatMap((each) => (each.region === region ? each.cell : []))).map((id) => (
                        <CellCard
                          key={id}
                          replicas={cells.filter(({ cell }) => cell === id)}
                          all={cells}
                          witness={fabric !== undefined}
                        />
                      ))}
                    </Group>
                  </Panel>
                ))}
              </Group>
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}

function CellCard({ replicas, all, witness }: { replicas: Process[]; all: Process[]; witness: boolean }): ReactNode {
  const { cell, clearance, tier, version, policyVersion } = replicas[0] as Process;
  const [drain, resume] = [useOrder("drain", "listCells"), useOrder("resume", "listCells")];
  const operator = useStanding().me.role === "operator";
  const draining = replicas.some((each) => each.draining);
  const behind = replicas.some((own) => all.some((other) => other.policyVersion > own.policyVersion));
  const [models, turns] = [replicas.flatMap((each) => each.models), turnsOf(replicas)];
  const lagging = (drain.submittedAt > resume.submittedAt ? drain : resume).data?.replicas.filter(
    ({ state }) => state === "failed" || state === "silent",
  );
  return (
    <Paper component="article" aria-label={cell} w={{ base: "100%", xs: 316 }} p="md" bg="var(--surface)">
      <Stack gap="sm">
        <Group justify="space-between">
          <Title order={3} size="h5">
            {cell}
          </Title>
          <State state={draining ? "draining" : behind ? "behind" : tier === "off" ? "off" : "serving"} />
        </Group>
        <Stack gap={4}>
          {clearance && (
            <Group gap={6}>
              <Text size="xs" c="dimmed">
                Cleared for
              </Text>
              <Label label={clearance} />
            </Group>
          )}
          <Text size="xs" c="dimmed">
            Tier {tier} · {replicas.length} {replicas.length === 1 ? "replica" : "replicas"} · v{version}
            {policyVersion > 0 && ` · policy ${policyVersion}`}
          </Text>
        </Stack>
        <div>
          <Text size="sm" mb={4}>
            {turns === 0 ? "Idle" : `Running or queued: ${turns}`}
          </Text>
          <Progress
            aria-label={`Share of all turns on ${cell}`}
            size="sm"
            value={(100 * turns) / Math.max(1, turnsOf(all))}
          />
        </div>
        <Group gap={6}>
          {distinct(models.map(({ name }) => name)).map((name) => {
            const loaded = models.some((model) => model.name === name && model.loaded);
            return (
              <Badge key={name} variant="dot" color={loaded ? "green" : "gray.5"} tt="none" fw={500}>
                {name}
                {!loaded && ", not loaded"}
              </Badge>
            );
          })}
        </Group>
        {witness && <Alarms cell={cell} />}
        <Trouble error={resume.error} />
        {!!lagging?.length && <Alert color="yellow">Replicas that did not confirm: {lagging.length}.</Alert>}
        {operator && (
          <Group justify="flex-end">
            {draining ? (
              <Button
                size="xs"
                aria-label={`Resume ${cell}`}
                loading={resume.isPending}
                onClick={() => resume.mutate({ cell })}
              >
                Resume
              </Button>
            ) : (
              <Confirmed verb="Drain" what={cell} change={drain} asked={{ cell }}>
                Its running turns finish. It takes no new ones until it is resumed or restarted.
              </Confirmed>
            )}
          </Group>
        )}
      </Stack>
    </Paper>
  );
}

function Alarms({ cell }: { cell: string }): ReactNode {
  const { data, error } = useAdmin("listWitnessed", { cell }, { refetchInterval: 10_000 });
  if (!data) return <Trouble error={error} />;
  const alarms = data.logs.filter(({ state }) => state !== "consistent" && state !== "reset");
  if (alarms.length === 0)
    return (
      <Text size="xs" c="dimmed">
        Logs witnessed: {data.logs.length}. No alarm.
      </Text>
    );
  return alarms.map(({ log, state, sinceMs }) => (
    <Alert key={log} color={state === "withholding" ? "yellow" : "red"} icon={<TriangleAlert size={18} />} p="xs">
      The log of {log} is {state}, since {timeOf(sinceMs)}.
    </Alert>
  ));
}
