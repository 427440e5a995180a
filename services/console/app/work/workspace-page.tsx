import { SimpleGrid, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Answer } from "../api/client.ts";
import { useApi } from "../api/hooks.ts";
import { Label } from "../ui/label.tsx";
import { Empty, Loaded, Page } from "../ui/page.tsx";
import { counted, Row, Rows, Section, Status } from "./parts.tsx";

type Rules = Answer<"GET /v1/workspace">;

export default function WorkspacePage(): ReactNode {
  return (
    <Page title="Workspace" about="Its rules, which every member may see. An operator changes them in the policy.">
      <Loaded query={useApi("GET /v1/workspace")}>
        {(rules) => (
          <>
            <SimpleGrid cols={{ base: 1, md: 2 }} spacing="lg">
              <Room {...rules} />
              <Facts
                title="Rules"
                facts={{
                  Name: rules.id,
                  Organisation: rules.organization ?? "None",
                  Tier: rules.tier,
                  "Lowest label": <Label label={rules.label} />,
                  "Its data stays in": rules.residency?.join(", ") ?? "Any region",
                  "Sessions are kept":
                    rules.retentionDays === null ? "Until deleted" : counted(rules.retentionDays, "day"),
                }}
              />
              <Facts
                title="Your place"
                facts={{
                  User: rules.you.user,
                  Role: rules.you.role,
                  Clearance: <Label label={rules.you.clearance} />,
                  Groups: rules.you.groups.join(", ") || "None",
                  ...(rules.you.party && { Party: rules.you.party }),
                }}
              />
            </SimpleGrid>
            <Tools {...rules} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Facts({ title, facts }: { title: string; facts: Record<string, ReactNode> }): ReactNode {
  return (
    <Section title={title}>
      <Rows name={title}>
        {Object.entries(facts).map(([name, value]) => (
          <Text
            key={name}
            component="li"
            size="sm"
            display="flex"
            className="verbatim"
            style={{ alignItems: "center" }}
          >
            <Text span inherit c="dimmed" flex="0 0 150px">
              {name}
            </Text>
            {value}
          </Text>
        ))}
      </Rows>
    </Section>
  );
}

function Room({ cleanRoom, you }: Rules): ReactNode {
  if (!cleanRoom) return null;
  const { relay, tools } = cleanRoom.egress;
  return (
    <>
      <Section title="Parties">
        <Rows name="Parties">
          {cleanRoom.parties.map((party) => (
            <Row
              key={party}
              title={party}
              about={party === you.party ? "Your party." : "It sees only the documents that you share, in aliases."}
            />
          ))}
        </Rows>
      </Section>
      <Section title="Egress policy">
        <Rows name="Egress policy">
          <Row
            title="Vendors' models"
            about={relay ? "A turn may go to one, where tiers and labels allow it." : "No turn goes to a vendor."}
          >
            <Status status={relay ? "allowed" : "closed"} />
          </Row>
          <Row title="Tool servers" about={tools.length > 0 ? `Only ${tools.join(", ")}.` : "None may be used."}>
            <Status status={tools.length > 0 ? "allowed" : "closed"} />
          </Row>
        </Rows>
      </Section>
    </>
  );
}

function termsOf({ ask, effect, approvers, clearance, personalData }: Rules["tools"][number]): string {
  const asks = `Asks ${approvers?.join(" or ") ?? "you"}`;
  const terms = [
    ask === "always" ? `${asks} every time` : effect !== "read" && `${asks} before it acts on untrusted text`,
    clearance && `for turns up to ${clearance}`,
    personalData && "is sent personal data as it is",
  ];
  return terms.filter(Boolean).join(" · ");
}

function Tools({ tools }: Rules): ReactNode {
  return (
    <Section title="Granted tools">
      {tools.length === 0 ? (
        <Empty title="No tools are granted">The assistant answers from the conversation and the documents.</Empty>
      ) : (
        <Rows name="Granted tools">
          {tools.map((grant) => (
            <Row key={grant.name} title={grant.name} about={termsOf(grant)}>
              {grant.effect && <Status status={grant.effect} />}
            </Row>
          ))}
        </Rows>
      )}
    </Section>
  );
}
