import type { z } from "zod";

type Path = (string | number)[];

/** Checks that span a document: names that must be unique, and names that must be declared elsewhere in it. */
export class References {
  readonly #context: z.RefinementCtx;

  constructor(context: z.RefinementCtx) {
    this.#context = context;
  }

  problem(path: Path, message: string): void {
    this.#context.addIssue({ code: "custom", path, message });
  }

  /** Names that differ only in case count as the same, since a reader would take them for one. */
  unique(names: string[], pathOf: (index: number) => Path): void {
    const seen = new Set<string>();
    for (const [index, name] of names.entries()) {
      if (seen.has(name.toLowerCase())) this.problem(pathOf(index), `"${name}" is listed twice`);
      seen.add(name.toLowerCase());
    }
  }

  declared(name: string | undefined, among: ReadonlySet<string>, what: string, path: Path): void {
    if (name === undefined || among.has(name)) return;
    const known = among.size === 0 ? "there are none" : [...among].slice(0, 12).join(", ");
    this.problem(path, `"${name}" is not one of the ${what} (${known})`);
  }
}
