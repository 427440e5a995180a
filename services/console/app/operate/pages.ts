import type { PageEntry } from "../shell/pages.ts";

export const operatePages: PageEntry[] = [];
