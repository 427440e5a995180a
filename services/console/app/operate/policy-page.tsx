import { Code, SimpleGrid, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { useAdmin } from "../api/admin.ts";
import { CopyIcon } from "../ui/markdown.tsx";
import { Loaded, Page } from "../ui/page.tsx";
import { Panel } from "./parts.tsx";
import { usePolicy } from "./policy.ts";
import { WhyExplorer } from "./why-explorer.tsx";

export default function PolicyPage(): ReactNode {
  const [inForce, document] = [useAdmin("getPolicy", {}), usePolicy()];
  return (
    <Page title="Policy" about="The rules in force, and what they would do with a turn.">
      <Loaded query={inForce}>
        {({ policy, digest, version }) => (
          <SimpleGrid cols={{ base: 1, md: 2 }} style={{ alignItems: "start" }}>
            {document && <WhyExplorer policy={document} />}
            <Panel title="In force" aside={<CopyIcon text={policy} what="the policy" />}>
              <Text size="sm" c="dimmed">
                {version > 0 && `Version ${version}, signed by the root. `}Digest {digest.slice(0, 12)}.
              </Text>
              <Code block mah="62vh" tabIndex={0} role="group" aria-label="The policy, as YAML">
                {policy}
              </Code>
            </Panel>
          </SimpleGrid>
        )}
      </Loaded>
    </Page>
  );
}
