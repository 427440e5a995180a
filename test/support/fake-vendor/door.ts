import { afterEach } from "vitest";
import type { Cleared, GuardedModel } from "../../../cells/guard/cleared.ts";
import type { Message } from "../../../cells/turn/message.ts";
import type { ChatRequest, ModelCall, ModelEvent } from "../../../cells/turn/model.ts";
import { providerSchema } from "../../../services/config/provider-schema.ts";
import { openEgress, type RemoteModelSettings } from "../../../services/egress/egress.ts";
import { startFakeVendor } from "../fake-vendor.ts";

export const key = "sk-test-0123456789";

export const closers: (() => unknown)[] = [];
afterEach(() => Promise.all(closers.splice(0).map((close) => close())));

export async function egressOf(providers: object[], env: Record<string, string> = {}) {
  const circuits: string[] = [];
  const egress = await openEgress(
    providers.map((provider) => providerSchema.parse({ name: "p", kind: "openai", retries: 0, ...provider })),
    { env, sealKey: new Uint8Array(32), onCircuit: (name, state) => circuits.push(`${name} ${state}`) },
  );
  closers.push(egress.close);
  return { egress, circuits };
}

/** The egress service with one model on a fake vendor, closed after the test. */
export async function door(provider: object = {}, settings: Partial<RemoteModelSettings> = {}) {
  const vendor = await startFakeVendor();
  closers.push(vendor.close);
  const { egress, circuits } = await egressOf([{ url: vendor.url, apiKeyEnv: "KEY", ...provider }], { KEY: key });
  const model = egress.model({ provider: "p", id: "m", ...settings });
  return { vendor, egress, circuits, model, sent: () => vendor.requests.at(-1)!.body };
}

export function said(role: Message["role"], text: string): Message {
  return { role, parts: [{ type: "text", text }] };
}

export function cleared<Request>(request: Request) {
  return request as Cleared<Request>;
}

type Call = Partial<ModelCall>;

export function callOf(call: Call = {}) {
  return { workspace: "w", principal: "anna", signal: new AbortController().signal, ...call };
}

export function begin(model: GuardedModel, request: Partial<ChatRequest> = {}, call: Call = {}) {
  const plain = { tools: [], toolChoice: "auto", parallelToolCalls: true, format: { type: "text" }, sampling: {} };
  const whole = { ...plain, messages: [said("user", "Hello there")], ...request } as ChatRequest;
  return model.chat(cleared(whole), callOf(call));
}

export async function ask(model: GuardedModel, request: Partial<ChatRequest> = {}, call: Call = {}) {
  const batches: ModelEvent[][] = [];
  for await (const batch of begin(model, request, call)) batches.push(batch);
  const events = batches.flat();
  const of = <Type extends ModelEvent["type"]>(type: Type) =>
    events.filter((event): event is Extract<ModelEvent, { type: Type }> => event.type === type);
  const joined = (pieces: { text: string }[]) => pieces.map(({ text }) => text).join("");
  return {
    batches,
    text: joined(of("text")),
    thinking: joined(of("thinking")),
    signatures: of("thinking").flatMap(({ signature }) => signature ?? []),
    calls: of("tool_call").map(({ index, id, name }) => ({
      type: "tool_call" as const,
      id,
      name,
      arguments: joined(of("tool_arguments").filter((event) => event.index === index)),
    })),
    usage: of("usage").at(-1)?.usage,
    finish: of("finish"),
  };
}

export function stream(...events: unknown[]) {
  const body = events.map((event) => `data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`).join("");
  return { status: 200, headers: { "content-type": "text/event-stream" }, body };
}
