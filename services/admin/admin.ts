import type { AdminContext } from "./context.ts";
import type { Dispatcher } from "./dispatcher.ts";

export type Admin = { address: string | undefined; close(): Promise<void> };

/** Answers other cells, and listens if cell.yaml says so. It loads only what it needs for that. */
export async function startAdmin(context: AdminContext, open: () => Promise<Dispatcher>): Promise<Admin> {
  const { config, fabric } = context;
  if (!config.admin && !fabric && !config.store) return { address: undefined, async close(): Promise<void> {} };
  const dispatcher = await open();
  try {
    const server = config.admin && (await (await import("./server.ts")).listen(config.admin, context, dispatcher));
    return {
      address: server?.address,
      async close(): Promise<void> {
        dispatcher.close();
        await server?.close();
      },
    };
  } catch (error) {
    dispatcher.close();
    throw error;
  }
}
