import type { ShownMessage } from "../../../cells/session/parts.ts";
import type { Own } from "./connect.ts";
import type { Conversation, Sending, Watcher } from "./conversation.ts";
import { type Caller, callerOfHome } from "./over-http.ts";

/** The device's credential is short-lived, so each call gets a new one. */
export function fabricCaller({ parts, principal }: Own): Caller {
  let home: Caller | undefined;
  return async (path, call) => {
    const door = await (await import("../../device/door.ts")).deviceDoor(parts, principal);
    home ??= callerOfHome(door);
    return home(path, { ...call, headers: { ...call.headers, authorization: `Bearer ${door.key}` } });
  };
}

/** The fabric cannot see the device, so it is told the same of it as a local model is. */
export async function relay(
  { parts, principal }: Own,
  remote: Conversation,
  sending: Sending,
  watch: Watcher,
  signal: AbortSignal,
): Promise<ShownMessage> {
  const [{ throughUplink }, { deviceStatus }] = await Promise.all([
    import("../../device/uplink.ts"),
    import("../../device/tools/status.ts"),
  ]);
  const attachments = [
    ...(remote.id ? [] : [attachmentOf("The asker's device", await deviceStatus(parts))]),
    ...(sending.attachments ?? []),
  ];
  const texts = [
    sending.text,
    sending.system,
    sending.partial,
    ...attachments.map(({ data }) => Buffer.from(data, "base64").toString()),
  ];
  const outgoing = { principal, texts: texts.filter((text) => text !== undefined), label: sending.label, signal };
  return throughUplink(await parts.get("cell"), outgoing, (label) =>
    remote.send({ ...sending, attachments, label }, watch, signal),
  );
}

export function attachmentOf(name: string, text: string): NonNullable<Sending["attachments"]>[number] {
  return { name, mediaType: "text/plain", data: Buffer.from(text).toString("base64") };
}
