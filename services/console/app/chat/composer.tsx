import {
  ActionIcon,
  FileButton,
  Group,
  NativeSelect,
  Paper,
  Pill,
  SegmentedControl,
  Text,
  Textarea,
} from "@mantine/core";
import { ArrowUp, Paperclip, Square } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useApi } from "../api/hooks.ts";
import { attachmentOf, objectionTo } from "./attachments.ts";
import type { Delta, Settings } from "./conversation.ts";

type Props = {
  settings: Settings;
  onSettings(settings: Settings): void;
  busy: boolean;
  send(delta: Delta): Promise<boolean>;
  stop(): void;
};

const modes = [
  { value: "ask", label: "Ask" },
  { value: "plan", label: "Plan" },
  { value: "agent", label: "Agent" },
];

export function Composer({ settings, onSettings, busy, send, stop }: Props): ReactNode {
  const [text, setText] = useState("");
  const [files, setFiles] = useState<File[]>([]);
  const offered = useApi("GET /v1/models").data?.data.map(({ id }) => id) ?? [];
  const models = (useApi("GET /v1/workspace").data?.models ?? []).filter(({ name }) => offered.includes(name));
  const objection = objectionTo(
    files,
    models.filter(({ name }) => settings.model === "auto" || name === settings.model),
  );
  const ready = !busy && !objection && text.trim() !== "";

  async function submit(): Promise<void> {
    if (!ready) return;
    const attachments = await Promise.all(files.map(attachmentOf));
    setText("");
    setFiles([]);
    if (await send({ text, attachments })) return;
    // What was refused is not lost.
    setText((typed) => typed || text);
    setFiles(files);
  }

  return (
    <Paper withBorder shadow="xs" radius="lg" p="xs">
      {files.length > 0 && (
        <Group gap={6} px={6} pb={4}>
          {files.map((file) => (
            <Pill
              key={file.name}
              withRemoveButton
              removeButtonProps={{ "aria-label": `Remove ${file.name}`, "aria-hidden": false, tabIndex: 0 }}
              onRemove={() => setFiles(files.filter((each) => each !== file))}
            >
              {file.name}
            </Pill>
          ))}
        </Group>
      )}
      {objection && (
        <Text role="alert" size="sm" c="red" px={6} className="verbatim">
          {objection}
        </Text>
      )}
      <Textarea
        aria-label="Message"
        placeholder="Write a message"
        variant="unstyled"
        size="md"
        px={6}
        autosize
        maxRows={10}
        // It loads late, by when a person may be in a menu.
        autoFocus={!document.activeElement?.closest("header, [role=menu]")}
        value={text}
        onChange={(event) => setText(event.target.value)}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
          event.preventDefault();
          void submit();
        }}
      />
      <Group gap={6} wrap="nowrap">
        <FileButton
          multiple
          inputProps={{ "aria-label": "Files to attach", onClick: (event) => (event.currentTarget.value = "") }}
          onChange={(more) =>
            setFiles([...files.filter(({ name }) => more.every((each) => each.name !== name)), ...more])
          }
        >
          {(props) => (
            <ActionIcon {...props} variant="subtle" color="gray" aria-label="Attach files">
              <Paperclip size={17} />
            </ActionIcon>
          )}
        </FileButton>
        <SegmentedControl
          aria-label="Mode"
          size="xs"
          flex="none"
          data={modes}
          value={settings.mode}
          onChange={(mode) => onSettings({ ...settings, mode: mode as Settings["mode"] })}
        />
        <NativeSelect
          aria-label="Model"
          size="xs"
          variant="filled"
          miw={0}
          value={settings.model}
          data={[
            { value: "auto", label: "Auto" },
            ...models.map(({ name, route }) => ({ value: name, label: route === "relay" ? `${name} (vendor)` : name })),
          ]}
          onChange={(event) => onSettings({ ...settings, model: event.target.value })}
        />
        <ActionIcon
          ml="auto"
          size="lg"
          radius="xl"
          aria-label={busy ? "Stop" : "Send"}
          disabled={!busy && !ready}
          onClick={busy ? stop : submit}
        >
          {busy ? <Square size={13} fill="currentColor" /> : <ArrowUp size={18} />}
        </ActionIcon>
      </Group>
    </Paper>
  );
}
