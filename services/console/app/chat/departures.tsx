import { Code, Stack, Table, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { useApi } from "../api/hooks.ts";
import { Empty, Loaded } from "../ui/page.tsx";
import type { Message } from "./message.ts";

export function Departures({ session, message }: { session: string; message: Message }): ReactNode {
  const query = useApi("GET /v1/sessions/{id}/messages/{message}/departures", {
    params: { id: session, message: message.id },
  });
  // A crash can lose the copy of something that was sent. The receipt is written first, and cannot.
  const certain =
    message.status === "completed" &&
    message.route === "local" &&
    message.receipts.length === 1 &&
    message.parts[0]?.type !== "withheld";
  return (
    <Loaded query={query}>
      {({ departures }) =>
        departures.length === 0 ? (
          <Empty title={certain ? "Nothing went to a vendor or an outside tool" : "No copy of anything sent is kept"}>
            {certain && "The organisation's own models answered. "}The receipt records every call.
          </Empty>
        ) : (
          <Stack gap="lg">
            {departures.map(({ to, earlier, messages, aliases }, at) => (
              // biome-ignore lint/suspicious/noArrayIndexKey: the list does not change
              <Stack key={at} gap="xs">
                <Text fw={600}>
                  To {to}
                  {earlier > 0 && `, with ${earlier} earlier messages`}
                </Text>
                {messages.map(({ role, text }) => (
                  <div key={role + text}>
                    <Text size="xs" c="dimmed" tt="capitalize">
                      {role}
                    </Text>
                    <Code block className="verbatim">
                      {text}
                    </Code>
                  </div>
                ))}
                {aliases.length > 0 && (
                  <Table
                    className="verbatim"
                    data={{
                      head: ["Sent as", "Stayed here"],
                      body: aliases.map(({ alias, value }) => [`<${alias}>`, value]),
                    }}
                  />
                )}
              </Stack>
            ))}
          </Stack>
        )
      }
    </Loaded>
  );
}
