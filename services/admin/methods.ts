import type { AdminRole } from "../store/keys.ts";
import type { Handler, MethodName } from "./method.ts";
import { drain, getCapabilities, listCells, resume, watchCells } from "./methods/cells.ts";
import { cancelCouncilRun, listCouncilRuns } from "./methods/councils.ts";
import { createKey, listKeys, revokeKey } from "./methods/keys.ts";
import { listModels, listProviders, loadModel, unloadModel } from "./methods/models.ts";
import { applyPolicy, diffPolicy, getPolicy, validatePolicy } from "./methods/policy.ts";
import { getReceipt, listReceipts, streamReceipts } from "./methods/receipts.ts";
import { explainRoute } from "./methods/route.ts";
import { acceptTool, listTools } from "./methods/tools.ts";
import { getUsage } from "./methods/usage.ts";
import { listWitnessed, resetWitness } from "./methods/witnesses.ts";

/** Every method, with the least role that may call it. */
export const methods: { [Name in MethodName]: [AdminRole, Handler<Name>] } = {
  listCells: ["auditor", listCells],
  watchCells: ["auditor", watchCells],
  getCapabilities: ["auditor", getCapabilities],
  drain: ["operator", drain],
  resume: ["operator", resume],
  getPolicy: ["auditor", getPolicy],
  validatePolicy: ["auditor", validatePolicy],
  diffPolicy: ["auditor", diffPolicy],
  applyPolicy: ["operator", applyPolicy],
  createKey: ["operator", createKey],
  listKeys: ["auditor", listKeys],
  revokeKey: ["operator", revokeKey],
  listModels: ["auditor", listModels],
  loadModel: ["operator", loadModel],
  unloadModel: ["operator", unloadModel],
  listProviders: ["auditor", listProviders],
  listTools: ["auditor", listTools],
  acceptTool: ["operator", acceptTool],
  listCouncilRuns: ["auditor", listCouncilRuns],
  cancelCouncilRun: ["operator", cancelCouncilRun],
  getUsage: ["auditor", getUsage],
  explainRoute: ["auditor", explainRoute],
  listReceipts: ["auditor", listReceipts],
  streamReceipts: ["auditor", streamReceipts],
  getReceipt: ["auditor", getReceipt],
  listWitnessed: ["auditor", listWitnessed],
  resetWitness: ["operator", resetWitness],
};
