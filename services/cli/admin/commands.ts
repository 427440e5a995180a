import type { Command } from "commander";

export function addAdmin(_admin: Command): void {}
