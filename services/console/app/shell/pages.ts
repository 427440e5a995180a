import { type LucideIcon, MessageSquare } from "lucide-react";
import { type ComponentType, lazy } from "react";
import type { Standing } from "./standing.ts";

export const sections = ["Work", "Proof", "Operate"] as const;

/** `path` may end in an optional parameter, as in /chat/:id?. The cell checks every call, so `allowed` is only a courtesy. */
export type PageEntry = {
  path: string;
  title: string;
  icon: LucideIcon;
  section: (typeof sections)[number];
  allowed(standing: Standing): boolean;
  Page: ComponentType;
};

export const member = ({ workspace }: Standing): boolean => workspace !== undefined;
export const auditor = ({ me }: Standing): boolean => me.role !== null;

export const chatPage: PageEntry = {
  path: "/chat/:id?",
  title: "Chat",
  icon: MessageSquare,
  section: "Work",
  allowed: member,
  Page: lazy(() => import("../chat/chat-page.tsx")),
};
