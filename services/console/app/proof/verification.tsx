import { Alert, Button, Code, FileButton, Group, SimpleGrid, Text, Timeline } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { ShieldCheck, ShieldX } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Verdict } from "../../../../cells/proof/library.ts";
import { api } from "../api/client.ts";
import { Figure, Panel } from "../operate/parts.tsx";
import { useBanner, useStanding } from "../shell/standing.ts";
import { Loaded } from "../ui/page.tsx";
import { exactly } from "../ui/words.ts";
import { check, jsonOf } from "./check.ts";

type Given = { file: File; id: number };

/** `name` changes whenever `bundle` does. */
export function Verification({ name, bundle }: { name: string; bundle(): unknown }): ReactNode {
  const { cell } = useStanding().me;
  const [trust, setTrust] = useState<Given>();
  const verdict = useQuery({
    queryKey: ["verdict", name, trust?.id],
    queryFn: async () => check(await bundle(), await (trust ? jsonOf(trust.file) : api("GET /v1/trust"))),
    gcTime: 0,
    staleTime: Infinity,
  });
  return (
    <>
      <Loaded query={verdict}>
        {(found) =>
          found.verified ? (
            <Proven {...found} keys={trust ? "your trust file" : `the keys of ${cell}`} />
          ) : (
            <Broken reason={found.reason} />
          )
        }
      </Loaded>
      <Panel title="Checked against">
        <Text size="sm" className="verbatim">
          {trust
            ? `The keys in your file ${trust.file.name}.`
            : `The keys that ${cell} gives for itself. Keys that you got another way are a stronger check.`}{" "}
          This page too comes from the cell: to rely on it for nothing, run <Code>cloister verify</Code>.
        </Text>
        <Group gap="xs">
          <FileButton
            key={trust?.id}
            inputProps={{ "aria-label": "Trust file" }}
            onChange={(file) => file && setTrust({ file, id: performance.now() })}
          >
            {(props) => (
              <Button {...props} size="xs" variant="default">
                Use a trust file
              </Button>
            )}
          </FileButton>
          {trust && (
            <Button size="xs" variant="default" onClick={() => setTrust(undefined)}>
              Use the cell's keys
            </Button>
          )}
        </Group>
      </Panel>
    </>
  );
}

function Broken({ reason }: { reason: string }): ReactNode {
  return (
    <Alert color="red" icon={<ShieldX />} title="It does not verify">
      <span className="verbatim">{reason}</span>
    </Alert>
  );
}

function Proven({
  statement,
  story,
  index,
  logSize,
  witnesses,
  disclosed,
  keys,
}: Extract<Verdict, { verified: true }> & { keys: string }): ReactNode {
  const { predicate } = statement;
  const turn = "outcome" in predicate ? predicate : undefined;
  useBanner(disclosed.input || disclosed.output ? turn?.labelSources.at(-1)?.label : undefined);
  return (
    <>
      <Alert color="green" role="status" icon={<ShieldCheck />} title={`Verified in this browser, against ${keys}`}>
        It is in the cell's signed log, unchanged
        {turn &&
          ", and its decisions follow from its facts. That proves what the cell did, not that the answer is true"}
        .
      </Alert>
      <SimpleGrid cols={{ base: 2, sm: 4 }}>
        <Figure name={turn ? "Outcome" : "Action"}>
          {"action" in predicate ? predicate.action : predicate.outcome}
        </Figure>
        <Figure name="Cell">{predicate.cell}</Figure>
        <Figure name="Leaf">
          {index} of {logSize}
        </Figure>
        <Figure name="Witnesses">{witnesses.length}</Figure>
      </SimpleGrid>
      <Panel title="What happened">
        <Timeline role="list" bulletSize={10} lineWidth={2} active={story.length}>
          {[...story.entries()].map(([at, sentence]) => (
            <Timeline.Item key={at} role="listitem" mt={at === 0 ? 0 : 12}>
              <Text size="sm" className="verbatim" pos="relative" top={-5}>
                {sentence}
              </Text>
            </Timeline.Item>
          ))}
        </Timeline>
        <details className="fold">
          <summary>The signed statement</summary>
          <Code block className="verbatim">
            {exactly(statement)}
          </Code>
        </details>
      </Panel>
    </>
  );
}
