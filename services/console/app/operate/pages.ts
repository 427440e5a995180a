import { ChartColumn, KeyRound, Network, NotebookPen, ReceiptText, Scale, ScrollText } from "lucide-react";
import { lazy } from "react";
import { auditor, type PageEntry } from "../shell/pages.ts";

const operated = { section: "Operate", allowed: auditor } as const;

export const operatePages: PageEntry[] = [
  {
    path: "/receipts/:id?",
    title: "Receipts",
    icon: ReceiptText,
    section: "Proof",
    allowed: () => true,
    Page: lazy(() => import("../proof/receipts-page.tsx")),
  },
  { ...operated, path: "/fabric", title: "Fabric", icon: Network, Page: lazy(() => import("./fabric-page.tsx")) },
  { ...operated, path: "/usage", title: "Usage", icon: ChartColumn, Page: lazy(() => import("./usage-page.tsx")) },
  { ...operated, path: "/keys", title: "Keys", icon: KeyRound, Page: lazy(() => import("./keys-page.tsx")) },
  { ...operated, path: "/policy", title: "Policy", icon: Scale, Page: lazy(() => import("./policy-page.tsx")) },
  { ...operated, path: "/audit", title: "Audit log", icon: ScrollText, Page: lazy(() => import("./audit-page.tsx")) },
  {
    path: "/instructions",
    title: "Instructions",
    icon: NotebookPen,
    section: "Operate",
    allowed: ({ me }) => me.administers.length > 0,
    Page: lazy(() => import("./instructions-page.tsx")),
  },
];
