import { Button, Center, Divider, Group, Loader, Paper, PasswordInput, Stack, Text, Title } from "@mantine/core";
import { useWindowEvent } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { api } from "../api/client.ts";
import { isSignedOut, useApi, useChange } from "../api/hooks.ts";
import mark from "../mark.svg";
import { Trouble } from "../ui/trouble.tsx";
import { Shell } from "./shell.tsx";
import type { Me } from "./standing.ts";

let shownTo: string | undefined;

/** A one-time link has its token in the fragment, which no server or log is sent. */
async function enter(): Promise<Me> {
  const token = new URLSearchParams(location.hash.slice(1)).get("link");
  if (token) {
    history.replaceState(null, "", location.pathname);
    await api("POST /auth/link", { body: { token } }).catch((error: Error) =>
      api("GET /v1/me").catch(() => Promise.reject(new Error(error.message))),
    );
  }
  const me = api("GET /v1/me");
  const user = await me.then(
    ({ user }) => user,
    (error: unknown) => (isSignedOut(error) ? undefined : shownTo),
  );
  // Nothing that one person read may still be in memory when the next signs in.
  if (shownTo !== undefined && user !== shownTo) await new Promise(() => location.reload());
  shownTo = user;
  return me;
}

export function Entrance(): ReactNode {
  const { data: me, error, isPending } = useQuery({ queryKey: ["GET /v1/me"], queryFn: enter, staleTime: 30_000 });
  const signedOut = isSignedOut(error);
  useWindowEvent("hashchange", () => location.hash.startsWith("#link=") && location.reload());
  if (isPending)
    return (
      <Center h="100dvh">
        <Loader aria-label="Loading" />
      </Center>
    );
  return me && !signedOut ? <Shell me={me} /> : <SignIn problem={signedOut ? null : error} />;
}

function SignIn({ problem }: { problem: Error | null }): ReactNode {
  const [key, setKey] = useState("");
  const oidc = useApi("GET /auth/methods").data?.oidc;
  const signIn = useChange("POST /auth/key", "GET /v1/me");
  return (
    <Center component="main" mih="100dvh" p="md" bg="var(--surface)">
      <Paper withBorder shadow="sm" p="xl" w={420} maw="100%">
        <Stack>
          <Group gap="sm">
            <img src={mark} alt="" width={36} />
            <Title order={1} size="h3">
              Sign in to Cloister
            </Title>
          </Group>
          <Text c="dimmed" size="sm">
            An assistant over your own data, with a receipt for every answer.
          </Text>
          <Trouble error={signIn.error ?? problem} />
          {oidc && (
            <>
              <Button component="a" href={`/auth/login?next=${encodeURIComponent(location.pathname)}`}>
                Sign in with your organisation
              </Button>
              <Divider label="or" />
            </>
          )}
          <form
            onSubmit={(event) => {
              event.preventDefault();
              signIn.mutate({ body: { key: key.trim() } });
            }}
          >
            <PasswordInput
              label="API key"
              description="Or open the link that cloister console prints."
              value={key}
              onChange={(event) => setKey(event.target.value)}
              autoComplete="off"
              required
            />
            <Button type="submit" variant={oidc ? "default" : "filled"} fullWidth mt="md" loading={signIn.isPending}>
              Sign in with a key
            </Button>
          </form>
        </Stack>
      </Paper>
    </Center>
  );
}
