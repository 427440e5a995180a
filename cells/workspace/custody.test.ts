import { expect, it } from "vitest";
import type { Workspace } from "../policy/policy.ts";
import { doubtAbout, type Holding } from "./custody.ts";

const workspace = { homes: { workspace: "a", former: ["a", "b"] } } as Workspace;

it.each<[Holding["state"], Holding["state"], number, boolean]>([
  ["here", "cleared", 0, false],
  ["here", "arriving", 1, false],
  ["leaving", "copied", 1, false],
  ["here", "copied", 1, true],
  ["here", "cleared", 1, true],
])(
  "a first copy that is %s, beside a later home's that is %s at count %d, is in doubt: %s",
  (own, state, moves, doubted) => {
    const all = new Map<string, Holding>().set("a", { state: own, moves: 0 }).set("b", { state, moves });
    expect(doubtAbout("a", workspace, all)).toBe(doubted ? "b has had a later one" : undefined);
  },
);
