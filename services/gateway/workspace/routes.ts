import { sessionBundleRoute } from "../receipts.ts";
import { changeRoutes } from "./changes.ts";
import { councilRunRoutes } from "./council-runs.ts";
import { councilRoutes } from "./councils.ts";
import { knowledgeRoutes } from "./knowledge.ts";
import { peopleRoutes } from "./people.ts";
import { sessionRoutes } from "./sessions.ts";
import { turnRoutes } from "./turns.ts";

export const assistantRoutes = [
  ...sessionRoutes,
  sessionBundleRoute,
  ...turnRoutes,
  ...councilRoutes,
  ...councilRunRoutes,
  ...peopleRoutes,
  ...changeRoutes,
  ...knowledgeRoutes,
];
