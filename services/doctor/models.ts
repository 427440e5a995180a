import { existsSync } from "node:fs";
import { join } from "node:path";
import { localModelSettings } from "../catalog.ts";
import type { CellConfig } from "../config/cell-schema.ts";
import { dataFolderOf } from "../config/data-folder.ts";
import { LocalModels } from "../inference/local-models.ts";
import { megabyte } from "../inference/memory-budget.ts";
import type { InferenceObserver, LocalModelSettings } from "../inference/settings.ts";
import { openShelf, trustedModelKeys } from "../keys/signing-keys.ts";
import { checked, type Finding, ok, type Verdict, warn } from "./finding.ts";

const fix = "Import the bundle again, or correct the model's entry in cell.yaml.";

/** Does all that a load does before it takes memory, so it is safe beside a cell that has its models loaded. */
export async function examineModels(config: CellConfig, observer: InferenceObserver): Promise<Finding[]> {
  const [findings, opened, devices] = [[] as Finding[], [] as LocalModelSettings[], new Set<string>()];
  for (const model of config.models.filter(({ bundle }) => bundle)) {
    const open = async (): Promise<Verdict[]> => {
      const hasOwnKey = existsSync(join(dataFolderOf(config).keys, "model.pem"));
      const trusted = hasOwnKey ? (await openShelf(config)).trusted : await trustedModelKeys(config);
      opened.push(...(await localModelSettings({ ...config, models: [model] }, trusted)));
      return [];
    };
    findings.push(...(await checked(`model ${model.name}`, fix, open)));
  }
  const models = new LocalModels(config.inference, opened, observer);
  for (const { name, device: asked } of opened) {
    const survey = async (): Promise<Verdict> => {
      const { device, memoryBytes } = await models.survey(name);
      if (asked !== "cpu") devices.add(device);
      return ok(`It is as signed, and would take ${Math.ceil(memoryBytes / megabyte)} MB, on ${device}.`);
    };
    findings.push(...(await checked(`model ${name}`, fix, survey)));
  }
  if (config.models.length === 0 && !config.fabric && !config.device?.fabric)
    findings.push({
      check: "models",
      ...warn("There are none.", "Get one with `cloister model pull`, or add a provider."),
    });
  return devices.size > 0 ? [...findings, { check: "gpu", ...judgeGpu(devices) }] : findings;
}

function judgeGpu(devices: Set<string>): Verdict {
  const gpu = [...devices].find((device) => device !== "cpu");
  if (gpu) return ok(`The engine uses ${gpu}.`);
  if (!existsSync("/dev/nvidiactl")) return ok("The engine found none, so models run on the CPU.");
  return warn(
    "This machine has an NVIDIA driver, and the engine would use the CPU.",
    "Install the CUDA build and CUDA's libraries, and see that the GPU has memory free. Or set `device: cpu`.",
  );
}
