import { peopleRoutes } from "./people.ts";
import { sessionRoutes } from "./sessions.ts";
import { turnRoutes } from "./turns.ts";

export const assistantRoutes = [...sessionRoutes, ...turnRoutes, ...peopleRoutes];
