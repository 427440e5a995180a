import type { BuiltIn } from "../../cells/session/built-in.ts";
import type { Composition } from "../compose.ts";
import { accountOperations } from "./accounts.ts";
import { changeOperations } from "./changes.ts";
import { councilOperations } from "./councils.ts";
import { knowledgeOperations } from "./knowledge.ts";
import { routingOperations } from "./routing.ts";

/** Each family asks for its parts when a tool runs, since some of them are made from the sessions that it serves. */
type Family = (get: Composition["get"]) => BuiltIn[];

const families: Family[] = [
  councilOperations,
  changeOperations,
  accountOperations,
  routingOperations,
  knowledgeOperations,
];

export async function openOperations(get: Composition["get"]): Promise<BuiltIn[]> {
  return families.flatMap((family) => family(get));
}
