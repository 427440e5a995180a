import type { AdminContext } from "./context.ts";

export type Admin = { address: string | undefined; close(): Promise<void> };

export async function startAdmin(_context: AdminContext): Promise<Admin> {
  return { address: undefined, async close(): Promise<void> {} };
}
