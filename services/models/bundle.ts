import type { Purpose } from "../../cells/turn/model.ts";

/** A model's folder, whose signature has been checked against a trusted key. */
export type Bundle = {
  name: string;
  folder: string;
  /** The GGUF file to load; the first, when it is split. */
  weightsPath: string;
  purpose: Purpose;
  /** Hex SHA-256 that the signature gives to the whole bundle. */
  digest: string;
  sizeBytes: number;
  /** Reads every file and throws, naming it, if one differs from what was signed. Call it before each load. */
  verifyFiles(): Promise<void>;
};
