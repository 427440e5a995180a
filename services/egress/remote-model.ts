import { createParser } from "eventsource-parser";
import type { GuardedModel } from "../../cells/guard/cleared.ts";
import { likelyTokens, sizeOf, sizeOfTexts } from "../../cells/turn/estimate.ts";
import type { ChatRequest, Embeddings, ModelCall, ModelEvent } from "../../cells/turn/model.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Profile } from "../../cells/turn/profiles/reader.ts";
import type { Adapter } from "./adapter.ts";
import { Answer } from "./answer.ts";
import { Outage } from "./failures.ts";
import type { Provider } from "./provider.ts";
import type { Seal } from "./seal.ts";

export type Remote = {
  provider: Provider;
  adapter: Adapter;
  id: string;
  contextTokens: number | undefined;
  maxOutputTokens: number | undefined;
  profile: Profile | undefined;
  sealFor(principal: string): Seal;
};

export function remoteModel(remote: Remote): GuardedModel {
  return {
    chat: (request, call) => chat(remote, request, call),
    async embed(request, { signal }): Promise<Embeddings> {
      for (const input of request.inputs) requireFit(remote, () => likelyTokens(sizeOfTexts([input])));
      return remote.adapter.embed(remote.provider, remote.id, request, signal);
    },
  };
}

async function* chat(
  remote: Remote,
  request: ChatRequest,
  { principal, signal, streamed = true }: ModelCall,
): AsyncGenerator<ModelEvent[]> {
  const { provider, adapter, id, maxOutputTokens } = remote;
  const inputTokens = (): number => likelyTokens(sizeOf(request));
  requireFit(remote, inputTokens);
  const seal = remote.sealFor(principal);
  const body = adapter.chatBody(request, { id, maxOutputTokens, streamed, seal });
  const exchange = await provider.post(adapter.chatPath, body, signal);

  const answer = new Answer(inputTokens, remote.profile);
  const reader = adapter.reader(answer, seal);
  try {
    if (/text\/event-stream/i.test(String(exchange.headers["content-type"]))) {
      const parser = createParser({ onEvent: ({ data }) => answer.finished || data === "" || reader.event(data) });
      for (;;) {
        parser.feed(await exchange.read());
        if (answer.finished || exchange.ended) break;
        const batch = answer.take();
        if (!batch) continue;
        provider.circuit.answering();
        yield batch;
      }
      // The last event may lack its blank line.
      if (!answer.finished) parser.feed("\n\n");
      if (!answer.finished) reader.end();
    } else reader.whole(await exchange.whole());
    if (!answer.finished) throw new Outage("ended its answer early");
  } catch (error) {
    throw provider.broke(error, signal);
  } finally {
    if (answer.finished) exchange.release();
    else exchange.cancel();
  }
  provider.circuit.succeeded();
  yield answer.take() ?? [];
}

/** Some runtimes would drop the start of a long prompt and say nothing. */
function requireFit({ contextTokens }: Remote, estimate: () => number): void {
  const tokens = contextTokens === undefined ? 0 : estimate();
  if (contextTokens === undefined || tokens <= contextTokens) return;
  const message = `The input has about ${tokens} tokens, and this model's context holds ${contextTokens}.`;
  throw new Fault(notice("context_length_exceeded", message), { final: true });
}
