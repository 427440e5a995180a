import type { Member } from "./member.ts";

/** `here` also stands for a turn that no cell can take, which this one then refuses with the reason. */
export type Placement = { kind: "here" } | { kind: "forward"; to: Member } | { kind: "unsatisfiable" };
