import type { ToolReview } from "../../admin/tool-reviews.ts";
import type { ToolPin } from "../../store/tool-pins.ts";
import { canonicalJson } from "./canonical-json.ts";
import type { Listing } from "./listing.ts";

/** Every tool that the server lists or once had accepted, by name. */
export function reviewsOf(server: string, { tools, unusable }: Listing, pins: ToolPin[]): ToolReview[] {
  const pinned = new Map(pins.map((pin) => [pin.tool, pin]));
  return [...new Set([...tools.keys(), ...unusable.keys(), ...pinned.keys()])].sort().map((tool): ToolReview => {
    const [now, pin, problem = ""] = [tools.get(tool), pinned.get(tool), unusable.get(tool)];
    const review = { name: `${server}.${tool}`, digest: now?.digest ?? "", changes: [], problem };
    if (!now) return { ...review, state: problem ? "unusable" : "gone" };
    if (now.digest === pin?.digest) return { ...review, state: "accepted" };
    return { ...review, state: pin ? "changed" : "new", changes: changesOf(pin?.definition ?? "{}", now.definition) };
  });
}

function changesOf(accepted: string, offered: string): ToolReview["changes"] {
  const [before, after] = [JSON.parse(accepted), JSON.parse(offered)];
  const text = (value: unknown): string => (value === undefined ? "" : canonicalJson(value));
  return Object.keys({ ...before, ...after })
    .map((field) => ({ field, before: text(before[field]), after: text(after[field]) }))
    .filter((change) => change.field !== "name" && change.before !== change.after);
}
