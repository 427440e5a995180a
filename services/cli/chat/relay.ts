import type { ShownMessage } from "../../../cells/session/parts.ts";
import { Fault, notice } from "../../../cells/turn/notice.ts";
import { siteOf } from "../../../cells/turn/site.ts";
import type { Own } from "../connect.ts";
import type { Conversation, Sending, Watcher } from "./conversation.ts";
import { type Caller, callerOfHome } from "./over-http.ts";

/** For a call that needs no model, and for the next word of one that does. */
const [answerMs, silenceMs] = [5000, 60_000];

/** The device's credential is short-lived, so each call gets a new one. */
export function fabricCaller({ parts, principal }: Own): Caller {
  let home: Caller | undefined;
  return async (path, call) => {
    if (siteOf(await parts.get("cell")).tier !== "full")
      throw new Fault(notice("forbidden", "This device's tier is sovereign.", { recovery: "Leave out --relay." }));
    const door = await (await import("../../device/door.ts")).deviceDoor(parts, principal);
    home ??= callerOfHome({ ...door, silenceMs });
    const signal = call.signal ?? AbortSignal.timeout(answerMs);
    return home(path, { ...call, signal, headers: { ...call.headers, authorization: `Bearer ${door.key}` } });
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

/** What a person answers leaves the device as any other words do. */
export async function relayReply(
  { parts, principal }: Own,
  answer: string,
  signal: AbortSignal,
  send: () => Promise<unknown>,
): Promise<void> {
  const { throughUplink } = await import("../../device/uplink.ts");
  await throughUplink(await parts.get("cell"), { principal, texts: [answer], label: undefined, signal }, () =>
    send().then(() => ({ receipt: null })),
  );
}
