import {
  ActionIcon,
  AppShell,
  Burger,
  Center,
  Group,
  Loader,
  Menu,
  NativeSelect,
  NavLink,
  Text,
  useComputedColorScheme,
  useMantineColorScheme,
} from "@mantine/core";
import { useDisclosure, useLocalStorage, useMediaQuery } from "@mantine/hooks";
import { LogOut, Moon, Sun, UserRound } from "lucide-react";
import { type ReactNode, Suspense, useMemo, useState } from "react";
import { Link, Redirect, Route, Switch, useLocation } from "wouter";
import { api, scope } from "../api/client.ts";
import { useApi } from "../api/hooks.ts";
import mark from "../mark.svg";
import { operatePages } from "../operate/pages.ts";
import { colourOfLabel } from "../ui/label.tsx";
import { Empty, Page } from "../ui/page.tsx";
import { workPages } from "../work/pages.ts";
import { chatPage, type PageEntry, sections } from "./pages.ts";
import { RoomTabs } from "./room-tabs.tsx";
import { type Me, StandingContext } from "./standing.ts";

const pages = [chatPage, ...workPages, ...operatePages];

const hrefOf = ({ path }: PageEntry): string => path.replace(/\/:.*/, "");

export function Shell({ me }: { me: Me }): ReactNode {
  const [chosen, choose] = useLocalStorage({ key: "workspace", getInitialValueInEffect: false, sync: false });
  const [label, setLabel] = useState<string>();
  const [opened, { toggle, close }] = useDisclosure();
  const [location, navigate] = useLocation();
  const narrow = useMediaQuery("(max-width: 47.99em)");
  const workspace = me.workspaces.find(({ id }) => id === chosen) ?? me.workspaces[0];
  scope.workspace = workspace?.id ?? "";
  const standing = useMemo(() => ({ me, workspace, setLabel }), [me, workspace]);
  const rules = useApi("GET /v1/workspace", undefined, { enabled: workspace !== undefined && !workspace.address }).data;
  const offered = pages.filter(({ allowed }) => allowed(standing));
  const shownLabel = label ?? rules?.label;

  function switchTo(id: string): void {
    choose(id);
    navigate(`/${location.split("/")[1]}`);
  }

  return (
    <StandingContext value={standing}>
      <AppShell
        transitionDuration={0}
        header={{ height: 52 + (shownLabel ? 22 : 0) + (rules?.cleanRoom ? 40 : 0) }}
        navbar={{ width: 216, breakpoint: "sm", collapsed: { mobile: !opened } }}
      >
        <AppShell.Header>
          <a className="skip" href="#content">
            Skip to the content
          </a>
          {shownLabel && (
            <Text
              role="status"
              aria-label="Classification"
              ta="center"
              fz={11}
              fw={700}
              lh="22px"
              tt="uppercase"
              lts={1.5}
              c="white"
              bg={colourOfLabel(shownLabel).solid}
            >
              {shownLabel}
            </Text>
          )}
          <Group h={52} px="md" gap="sm" wrap="nowrap">
            <Burger
              opened={opened}
              onClick={toggle}
              hiddenFrom="sm"
              size="sm"
              aria-label="Menu"
              aria-expanded={opened}
            />
            <img src={mark} alt="" width={26} />
            <Text fw={650} w={150} visibleFrom="sm">
              Cloister
            </Text>
            {workspace && (
              <NativeSelect
                aria-label="Workspace"
                size="sm"
                value={workspace.id}
                data={me.workspaces.map(({ id }) => id)}
                onChange={(event) => switchTo(event.target.value)}
              />
            )}
            <Account me={me} />
          </Group>
          {rules?.cleanRoom && <RoomTabs />}
        </AppShell.Header>
        <AppShell.Navbar
          p="xs"
          bg="var(--surface)"
          style={{ overflowY: "auto" }}
          inert={narrow && !opened}
          aria-label="Pages"
        >
          {sections
            .filter((section) => offered.some((page) => page.section === section))
            .map((section) => (
              <div key={section}>
                <Text c="dimmed" fz={11} fw={600} tt="uppercase" lts={0.6} px="sm" pt="sm" pb={4}>
                  {section}
                </Text>
                {offered
                  .filter((page) => page.section === section)
                  .map((page) => (
                    <NavLink
                      key={page.path}
                      component={Link}
                      href={hrefOf(page)}
                      label={page.title}
                      leftSection={<page.icon size={17} />}
                      aria-current={location.startsWith(hrefOf(page)) ? "page" : undefined}
                      onClick={close}
                      py={6}
                      bdrs="md"
                    />
                  ))}
              </div>
            ))}
        </AppShell.Navbar>
        <AppShell.Main id="content" key={workspace?.id} inert={narrow && opened}>
          <Suspense
            fallback={
              <Center h="50vh">
                <Loader aria-label="Loading" />
              </Center>
            }
          >
            <Switch>
              {pages.map((page) => (
                <Route key={page.path} path={page.path}>
                  {offered.includes(page) ? (
                    <page.Page />
                  ) : (
                    <Page title={page.title}>
                      <Empty title="You may not see this page">
                        It needs a role that you do not have. Ask an operator.
                      </Empty>
                    </Page>
                  )}
                </Route>
              ))}
              <Route path="/">{offered[0] && <Redirect to={hrefOf(offered[0])} replace />}</Route>
              <Route>
                <Page title="Not found">
                  <Empty title="There is no such page">Choose one from the menu.</Empty>
                </Page>
              </Route>
            </Switch>
          </Suspense>
        </AppShell.Main>
      </AppShell>
    </StandingContext>
  );
}

function Account({ me }: { me: Me }): ReactNode {
  const [{ setColorScheme }, dark] = [useMantineColorScheme(), useComputedColorScheme() === "dark"];
  return (
    <Group ml="auto" gap={6} wrap="nowrap">
      <Text size="sm" c="dimmed" visibleFrom="sm" mr="xs">
        {me.user} on {me.cell}
      </Text>
      <ActionIcon
        variant="subtle"
        color="gray"
        size="lg"
        aria-label={dark ? "Use the light theme" : "Use the dark theme"}
        onClick={() => setColorScheme(dark ? "light" : "dark")}
      >
        {dark ? <Sun size={18} /> : <Moon size={18} />}
      </ActionIcon>
      <Menu position="bottom-end" withInitialFocusPlaceholder={false}>
        <Menu.Target>
          <ActionIcon variant="subtle" color="gray" size="lg" aria-label="Account">
            <UserRound size={18} />
          </ActionIcon>
        </Menu.Target>
        <Menu.Dropdown>
          <Menu.Item
            leftSection={<LogOut size={16} />}
            onClick={() => api("POST /auth/logout").finally(() => window.location.assign("/"))}
          >
            Sign out {me.user}
          </Menu.Item>
        </Menu.Dropdown>
      </Menu>
    </Group>
  );
}
