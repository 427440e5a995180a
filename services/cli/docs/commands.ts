import type { Command } from "commander";

export function addDocs(_docs: Command): void {}
