import { Fault, notice } from "../../../cells/turn/notice.ts";
import type { Answer, Call, Request } from "../method.ts";
import { orderReplicas } from "./orders.ts";

/** After this the answer says `working`, and the work goes on. */
const waitSeconds = { "model.load": 600, "model.unload": 60 };

export async function listModels(_request: unknown, { cell, localModels }: Call): Promise<Answer<"listModels">> {
  const local = new Map(localModels.status().map((status) => [status.name, status]));
  const models = [...cell.catalog].map(([name, { listing, runtime, digest, model }]) => {
    const { purpose, route } = listing;
    const {
      state = model ? "remote" : "disabled",
      device = "",
      contextTokens = 0,
      running = 0,
      waiting = 0,
    } = local.get(name) ?? {};
    return { name, purpose, route, runtime, digest: digest ?? "", state, device, contextTokens, running, waiting };
  });
  return { models };
}

export function loadModel({ model }: Request<"loadModel">, call: Call): Promise<Answer<"loadModel">> {
  return orderModel("model.load", model, call);
}

export function unloadModel({ model }: Request<"unloadModel">, call: Call): Promise<Answer<"unloadModel">> {
  return orderModel("model.unload", model, call);
}

function orderModel(action: keyof typeof waitSeconds, model: string, call: Call): ReturnType<typeof orderReplicas> {
  const sha256 = call.cell.catalog.get(model)?.digest;
  if (!sha256) {
    const message = `The cell ${call.cell.id} holds no model named ${model.slice(0, 128)} itself.`;
    const recovery = "Name one whose runtime is llama.cpp in `cloister admin model list`.";
    throw new Fault(notice("model_not_found", message, { recovery }));
  }
  return orderReplicas(call, { action, name: `model/${model}`, sha256 }, waitSeconds[action], model);
}

export async function listProviders(_request: unknown, call: Call): Promise<Answer<"listProviders">> {
  const health = new Map(call.providers().map((provider) => [provider.name, provider]));
  const providers = call.config.providers.map(({ name, kind, selfHosted }) => ({
    name,
    kind,
    selfHosted,
    circuit: "disabled",
    ...health.get(name),
  }));
  return { providers };
}
