import { BookOpenCheck, Building2, FileText, GitPullRequest, Inbox, Users } from "lucide-react";
import { lazy } from "react";
import { member, type PageEntry } from "../shell/pages.ts";

export const workPages: PageEntry[] = [
  { path: "/documents", title: "Documents", icon: FileText, Page: lazy(() => import("./documents-page.tsx")) },
  { path: "/inbox", title: "Inbox", icon: Inbox, Page: lazy(() => import("./inbox-page.tsx")) },
  { path: "/councils/:id?", title: "Councils", icon: Users, Page: lazy(() => import("./councils-page.tsx")) },
  { path: "/changes/:id?", title: "Changes", icon: GitPullRequest, Page: lazy(() => import("./changes-page.tsx")) },
  { path: "/knowledge", title: "Knowledge", icon: BookOpenCheck, Page: lazy(() => import("./knowledge-page.tsx")) },
  { path: "/workspace", title: "Workspace", icon: Building2, Page: lazy(() => import("./workspace-page.tsx")) },
].map((page) => ({ ...page, section: "Work", allowed: member }));
