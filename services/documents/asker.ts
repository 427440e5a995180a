import type { Asker } from "../../cells/documents/access.ts";
import type { Cell } from "../../cells/turn/ports.ts";
import type { Who } from "../../cells/turn/site.ts";
import { welcome } from "../../cells/workspace/welcome.ts";

export function askerOf(cell: Cell, who: Who, purpose: "assist" | "keep"): Asker {
  return { ...welcome(cell, who, purpose), user: who.user };
}
