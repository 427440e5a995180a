import type { Command } from "commander";

export function addStore(_store: Command): void {}
