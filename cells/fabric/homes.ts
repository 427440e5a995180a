import { clears } from "../policy/labels.ts";
import { insidePin } from "../policy/residency.ts";
import { maxFormerHomes, type PolicyDocument } from "../policy/schema.ts";
import type { Enrolment } from "./certificate.ts";

/** `moves` are the workspaces whose home changes. */
export type Housed = { document: PolicyDocument; problems: string[]; remarks: string[]; moves: Move[] };

type Move = { workspace: string; from: string; to: string };

type Place = Pick<Enrolment, "cell" | "region" | "clearance">;

/** Fills in each `home` that is left out: the one that it had if that still fits, or else the first enrolled cell that may be it. */
export function withHomes(
  written: PolicyDocument,
  before: PolicyDocument | undefined,
  enrolled: (Place & Pick<Enrolment, "device"> & { inForce?: boolean })[],
): Housed {
  const { labels } = written;
  const lowest = labels[0] as string;
  const [problems, remarks]: [string[], string[]] = [[], []];
  const cells = enrolled.filter(({ device }) => !device);
  for (const { id, home } of [...written.workspaces, ...written.organizations]) {
    if (enrolled.findLast(({ cell }) => cell === home)?.device)
      problems.push(`The home of ${id}, ${home}, is a device.`);
  }
  const homesBefore = (list: "workspaces" | "organizations"): Map<string, string | undefined> =>
    new Map(before?.[list].map(({ id, home }) => [id, home]));
  const [ofWorkspaces, ofOrganizations] = [homesBefore("workspaces"), homesBefore("organizations")];
  const histories = new Map(before?.workspaces.map(({ id, formerHomes }) => [id, formerHomes]));
  const moves: Move[] = [];

  const workspaces = written.workspaces.map((workspace) => {
    const { id, residency = null, label = lowest } = workspace;
    const fits = ({ region, clearance }: Place): boolean =>
      insidePin(residency, region) && clears(labels, clearance ?? lowest, label);
    const placeOf = (name: string | undefined): Place | undefined => cells.findLast(({ cell }) => cell === name);
    const old = ofWorkspaces.get(id);
    const oldPlace = placeOf(old);
    const home =
      workspace.home ??
      (oldPlace && fits(oldPlace) ? old : cells.find((each) => each.inForce !== false && fits(each))?.cell);
    const place = placeOf(home);
    if (!home) remarks.push(`No enrolled cell may be the home of ${id}. Apply the policy again once there is one.`);
    else if (!place)
      remarks.push(`The home of ${id}, ${home}, is not enrolled. Until it is, nothing that needs the home will work.`);
    else if (!fits(place)) problems.push(`The home of ${id}, ${home}, is outside its pin or not cleared for ${label}.`);
    else if (!old && !workspace.home) remarks.push(`The home of ${id} is ${home}.`);
    const former = [...(histories.get(id) ?? (oldPlace ? [] : (workspace.formerHomes ?? [])))];
    // A cell that was never enrolled has stored nothing.
    if (oldPlace && old !== home) former.push(oldPlace.cell);
    if (former.length > maxFormerHomes) problems.push(`${id} may change its home ${maxFormerHomes} times at most.`);
    const from = old ?? former.at(-1);
    if (former.length > 0 && from && old !== home) moves.push({ workspace: id, from, to: home ?? "no cell" });
    // The key is left out where it says nothing, since older cells do not know it.
    const { formerHomes: _, ...rest } = workspace;
    return { ...rest, home, ...(former.length > 0 && { formerHomes: former }) };
  });

  const organizations = written.organizations.map((organization) => {
    const first = workspaces.find((workspace) => workspace.organization === organization.id && workspace.home);
    return {
      ...organization,
      home:
        organization.home ??
        cells.find(({ cell }) => cell === ofOrganizations.get(organization.id))?.cell ??
        first?.home,
    };
  });
  for (const { cell, clearance, inForce = true } of cells) {
    if (inForce && clearance !== null && !labels.includes(clearance))
      remarks.push(`${cell} is cleared for ${clearance}, which is not one of the labels, so it will answer nothing.`);
  }
  return { document: { ...written, organizations, workspaces }, problems, remarks, moves };
}
