import { Button, Stack } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { useApi, useChange } from "../api/hooks.ts";
import { DecisionCard } from "../ui/decision-card.tsx";
import { Empty, Loaded, Page } from "../ui/page.tsx";
import { Trouble } from "../ui/trouble.tsx";
import { Section, useListBanner } from "./parts.tsx";

const step = 10;

export default function InboxPage(): ReactNode {
  const [shown, setShown] = useState(step);
  const asked = useApi("GET /v1/decisions", undefined, { refetchInterval: 3000 });
  useListBanner(asked.data?.decisions);
  return (
    <Page title="Inbox" about="What waits for your decision. An approval holds for exactly the arguments shown.">
      <Loaded query={asked}>
        {({ decisions }) => {
          // The oldest first, so that a new one never slides under the pointer.
          const pending = decisions
            .filter(({ status }) => status === "pending")
            .sort((one, other) => one.createdAtMs - other.createdAtMs);
          const earlier = decisions.filter(({ status }) => status !== "pending");
          return (
            <>
              {pending.length === 0 ? (
                <Empty title="Nothing waits for you">
                  Tool calls and council checkpoints that need you appear here.
                </Empty>
              ) : (
                <Section title={`Waiting (${pending.length})`}>
                  {pending.map((decision) => (
                    <DecisionCard key={decision.id} decision={decision} />
                  ))}
                </Section>
              )}
              {earlier.length > 0 && (
                <Section title="Earlier">
                  {earlier.slice(0, shown).map((decision) => (
                    <Stack key={decision.id} gap={4}>
                      <DecisionCard decision={decision} />
                      {decision.status === "approved" && (decision.scope ?? "once") !== "once" && (
                        <Withdraw id={decision.id} />
                      )}
                    </Stack>
                  ))}
                  {earlier.length > shown && (
                    <Button variant="default" mx="auto" onClick={() => setShown(shown + step)}>
                      Show more
                    </Button>
                  )}
                </Section>
              )}
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}

function Withdraw({ id }: { id: string }): ReactNode {
  const withdrawing = useChange("DELETE /v1/decisions/{id}", "GET /v1/decisions");
  return (
    <>
      <Trouble error={withdrawing.error} />
      <Button variant="subtle" size="compact-sm" ml="auto" onClick={() => withdrawing.mutate({ params: { id } })}>
        Withdraw this standing approval
      </Button>
    </>
  );
}
