import type { BuiltIn } from "../../cells/session/built-in.ts";
import type { GatewayContext } from "../gateway/context.ts";
import type { LocalModels } from "../inference/local-models.ts";
import { knowledgePort } from "../knowledge/finding.ts";
import { accountOperations } from "../operations/accounts.ts";
import { changeOperations } from "../operations/changes.ts";
import { councilOperations } from "../operations/councils.ts";
import { knowledgeOperations } from "../operations/knowledge.ts";
import { routingOperations } from "../operations/routing.ts";
import { Runner, type RunnerParts } from "./runner.ts";

type Parts = RunnerParts & Pick<GatewayContext, "config" | "fabric" | "trust"> & { localModels: LocalModels };

/** The runner of sessions, with the workspace's knowledge and the product's own tools. */
export async function openSessions({ config, fabric, trust, localModels, ...parts }: Parts): Promise<Runner> {
  const { store } = parts;
  // Filled afterwards, since some of them start runs.
  const operations: BuiltIn[] = [];
  const runner = new Runner({ ...parts, operations, knowledge: knowledgePort(parts) });
  operations.push(
    ...councilOperations(runner),
    ...changeOperations(parts),
    ...accountOperations({ store, trust }),
    ...routingOperations(fabric, localModels),
    ...knowledgeOperations(store),
    ...(config.device ? (await import("../device/tools/tools.ts")).deviceTools(config, localModels) : []),
  );
  return runner;
}
