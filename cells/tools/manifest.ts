import type { ToolDefinition } from "./servers.ts";

export function manifestOf(tools: ToolDefinition[]): string {
  const counts = new Map<string, number>();
  for (const { name } of tools) {
    const server = name.split(".")[0] as string;
    counts.set(server, (counts.get(server) ?? 0) + 1);
  }
  const shown = [...counts].filter(([server]) => /^[\w-]{1,20}$/.test(server)).slice(0, 20);
  const rest = tools.length - shown.reduce((sum, [, count]) => sum + count, 0);
  const lines = shown.map(([server, count]) => `${server} (${count})`);
  if (rest > 0) lines.push(`${rest} more tools are not listed.`);
  return ["Call tools_search to find a tool and make it callable. The tools:", ...lines].join("\n");
}
