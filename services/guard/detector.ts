import { createDetector } from "../../cells/guard/detect/detector.ts";
import type { Finder } from "../../cells/guard/kinds.ts";
import { loadNameFinder } from "./name-model.ts";

export async function loadDetector(): Promise<Finder> {
  return createDetector({ names: await loadNameFinder() });
}
