import type { ServerReview } from "../../admin/tool-reviews.ts";
import { type AcceptOptions, acceptShown, printTools, type ToolDesk } from "../tool/review.ts";
import { type Target, withAdmin } from "./connect.ts";

export async function list(server: string | undefined, options: Target): Promise<void> {
  printTools(await withDesk(options, (desk) => desk.review(server)), options.json);
}

export function accept(name: string, options: Target & AcceptOptions): Promise<void> {
  return withDesk(options, (desk) => acceptShown(desk, name, options));
}

function withDesk<Result>(options: Target, use: (desk: ToolDesk) => Promise<Result>): Promise<Result> {
  const cell = options.cell ?? "";
  return withAdmin(options, (admin) =>
    use({
      review: async (server = "") => (await admin.call("listTools", { cell, server })).servers as ServerReview[],
      accept: (tool) => admin.call("acceptTool", { cell, ...tool }),
    }),
  );
}
