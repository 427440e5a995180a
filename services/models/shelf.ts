import type { KeyObject } from "node:crypto";

/** Where a cell keeps its bundles, the key that signs what it pulls, and the keys whose bundles it loads. */
export type Shelf = { modelsDir: string; signingKey: KeyObject; trusted: KeyObject[] };
