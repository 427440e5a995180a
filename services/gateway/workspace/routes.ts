import { sessionBundleRoute } from "../receipts.ts";
import { answerRoutes } from "./answers.ts";
import { changeRoutes } from "./changes.ts";
import { councilRunRoutes } from "./council-runs.ts";
import { councilRoutes } from "./councils.ts";
import { decisionRoutes } from "./decisions.ts";
import { knowledgeRoutes } from "./knowledge.ts";
import { noteRoutes } from "./notes.ts";
import { rulesRoute } from "./rules.ts";
import { sessionRoutes } from "./sessions.ts";
import { turnRoutes } from "./turns.ts";

export const assistantRoutes = [
  ...sessionRoutes,
  ...answerRoutes,
  sessionBundleRoute,
  ...turnRoutes,
  ...councilRoutes,
  ...councilRunRoutes,
  ...decisionRoutes,
  ...noteRoutes,
  rulesRoute,
  ...changeRoutes,
  ...knowledgeRoutes,
];
