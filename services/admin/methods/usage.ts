import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { z } from "zod";
import {
  GetUsageRequestSchema,
  type GetUsageResponse,
  GetUsageResponseSchema,
  type Usage,
  UsageSchema,
} from "../../../proto/cloister/admin/v1/admin_pb.ts";
import { single } from "../../fabric/peers.ts";
import { validate } from "../../gateway/json-body.ts";
import { dimensions, sumUsage, type Totals } from "../../store/usage-query.ts";
import { carry } from "../carry.ts";
import { type Answer, type Call, nameField, type Request, unlessEmpty } from "../method.ts";
import { totalsOf } from "../totals.ts";

const querySchema = z.object({
  by: unlessEmpty(z.enum([...dimensions, "cell"])),
  where: z.object(Object.fromEntries(dimensions.map((dimension) => [dimension, nameField]))).default({}),
  from: unlessEmpty(z.iso.date()),
  to: unlessEmpty(z.iso.date()),
});

export async function getUsage(request: Request<"getUsage">, call: Call): Promise<Answer<"getUsage">> {
  const own = await usageHere(request, call);
  if (!request.allCells) return own;
  const others = new Set(call.fabric?.peers.live().map(({ cell }) => cell));
  others.delete(call.cell.id);
  const asked = toBinary(GetUsageRequestSchema, { ...request, cell: "", allCells: false });
  const ask = (cell: string): Promise<GetUsageResponse> =>
    single(carry(cell, "getUsage", asked, call)).then(
      (answer) => fromBinary(GetUsageResponseSchema, answer),
      () => create(GetUsageResponseSchema, { missing: [cell] }),
    );
  return merged([own, ...(await Promise.all([...others].sort().map(ask)))], request.by);
}

async function usageHere(request: Request<"getUsage">, { store, cell }: Call): Promise<GetUsageResponse> {
  const { by, ...query } = validate(querySchema, request);
  const {
    groups = [],
    truncated = false,
    ...total
  } = await store.readUsage({ ...query, by: by === "cell" ? undefined : by });
  return create(GetUsageResponseSchema, {
    total: usageOf(total),
    groups: (by === "cell" ? [{ ...total, name: cell.id }] : groups).map(usageOf),
    truncated,
    cells: [cell.id],
  });
}

function usageOf({ name = "", cost, ...counts }: Totals & { name?: string }): Usage {
  const large = Object.entries(counts).map(([field, count]) => [field, BigInt(count)]);
  return create(UsageSchema, { name, cost, ...Object.fromEntries(large) });
}

function merged(reports: GetUsageResponse[], by: string): Answer<"getUsage"> {
  const plain = reports.map(({ total = create(UsageSchema), groups, truncated }) => ({
    ...totalsOf(total),
    groups: groups.map((group) => ({ name: group.name, ...totalsOf(group) })),
    truncated,
  }));
  const { groups = [], truncated = false, ...total } = sumUsage(plain, by);
  return {
    total: usageOf(total),
    groups: groups.map(usageOf),
    truncated,
    cells: reports.flatMap(({ cells }) => cells),
    missing: reports.flatMap(({ missing }) => missing),
  };
}
