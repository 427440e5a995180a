import { z } from "zod";
import { looksInjected, screen } from "../guard/untrusted.ts";
import { gate } from "../tools/gate.ts";
import { type Grant, grantSchema, matches, reaches } from "../tools/grant.ts";
import { manifestOf } from "../tools/manifest.ts";
import { searchTools } from "../tools/search.ts";
import type { ToolDefinition } from "../tools/servers.ts";
import { grantOf, standingFacts, type Whereabouts } from "../tools/standing.ts";
import type { Tool } from "../turn/model.ts";
import { taintSession } from "./binding.ts";
import { type BuiltIn, builtIn, builtIns } from "./built-in.ts";
import { type Run, workspaceOf } from "./run.ts";

/** Past this many, a prompt has a manifest and a search in place of the schemas. */
const maxInFull = 16;
const foundAtOnce = 5;

/** Providers allow no dot in a tool's name, and no more than this. */
const maxWireChars = 64;

const searchGrant = grantSchema.parse({ name: "tools.search" });

const suspicious = new WeakMap<ToolDefinition, boolean>();

/** What a name stands for. Without a `definition` there is no such tool now. */
export type Resolved = {
  name: string;
  grant: Grant | undefined;
  where: Whereabouts;
  definition?: ToolDefinition | undefined;
  builtIn?: BuiltIn | undefined;
};

/** The tools of one turn. Being offered permits nothing, and being left out forbids nothing: the gate decides. */
export class Toolbox {
  readonly #run: Run;
  readonly #definitions = new Map<string, ToolDefinition>();
  readonly #builtIns: Map<string, BuiltIn>;
  readonly #wireNames = new Map<string, string>();
  readonly #named = new Map<string, string>();
  #usable: ToolDefinition[] = [];
  #manifest: string | undefined;

  private constructor(run: Run) {
    this.#run = run;
    this.#builtIns = new Map([...builtIns, ...(run.operations ?? [])].map((tool) => [tool.definition.name, tool]));
  }

  /** A server is not so much as connected to unless a grant reaches it and the turn could use it. */
  static async open(run: Run): Promise<Toolbox> {
    const toolbox = new Toolbox(run);
    const { grants } = workspaceOf(run);
    const lists = [...run.servers.places].map(([name, server]) => {
      const grant = grants.find((each) => reaches(each, name));
      const shut =
        !grant ||
        run.work.seat?.tools.some((tool) => reaches({ name: tool }, name)) === false ||
        ["tier", "pin"].includes(gate(standingFacts(run.turn, "agent", grant, { server })).reason);
      return shut ? [] : run.servers.list(name, run.turn.caller.signal).catch(() => []);
    });
    const own = [...toolbox.#builtIns.values()].map(({ definition }) => definition);
    toolbox.#fill([...own, ...(await Promise.all(lists)).flat()]);
    return toolbox;
  }

  offer(): { tools: Tool[]; manifest: string | undefined } {
    const names = this.#manifest ? [searchGrant.name, ...this.#run.work.found] : this.#usable.map(({ name }) => name);
    const offered = names.flatMap((name) => this.#definitions.get(name) ?? []);
    const tools = offered.map(({ name, description, parameters }) => ({
      name: this.wireName(name),
      description: screen(description).text,
      parameters,
    }));
    return { tools, manifest: this.#manifest };
  }

  /** The tools that a plan may count on. */
  forAgent(): string[] {
    return [...this.#definitions.keys()].filter((name) => name !== searchGrant.name);
  }

  wireName(name: string): string {
    return this.#wireNames.get(name) ?? (name.replace(/[^\w-]/g, "_").slice(0, maxWireChars) || "_");
  }

  /** Takes SERVER.TOOL, or the name that the model was given. */
  resolve(written: string): Resolved {
    const name = this.#definitions.has(written) ? written : (this.#named.get(written) ?? this.#dotted(written));
    const builtIn = this.#builtIns.get(name);
    const server = this.#run.servers.places.get(name.slice(0, Math.max(0, name.indexOf("."))));
    const where = builtIn ? { effect: builtIn.effect } : server && { server };
    const inStep = this.#run.work.seat?.tools.some((pattern) => matches(pattern, name)) ?? true;
    const grant =
      builtIn && name === searchGrant.name
        ? searchGrant
        : where && inStep
          ? grantOf(workspaceOf(this.#run), name, where)
          : undefined;
    return { name, grant, where, builtIn, definition: this.#definitions.get(name) };
  }

  /** For a tool that is not in the catalog, so that its refusal still gives the true reason. */
  #dotted(written: string): string {
    const servers = [
      ...this.#run.servers.places.keys(),
      ...[...this.#builtIns.keys()].map((name) => name.split(".")[0] as string),
    ];
    const server = servers.find((name) => written.startsWith(`${name}_`));
    return server && !written.includes(".") ? `${server}.${written.slice(server.length + 1)}` : written;
  }

  #fill(all: ToolDefinition[]): void {
    const run = this.#run;
    for (const definition of all) {
      this.#definitions.set(definition.name, definition);
      const { grant, where } = this.resolve(definition.name);
      const facts = grant && standingFacts(run.turn, run.answer.mode, grant, where);
      if (!facts) this.#definitions.delete(definition.name);
      else if (facts.effect === "read" || (facts.effect && facts.mode === "agent")) this.#usable.push(definition);
    }
    for (const definition of this.#usable) {
      const { description, parameters } = definition;
      if (!suspicious.has(definition))
        suspicious.set(definition, looksInjected(`${description}\n${JSON.stringify(parameters)}`));
      if (suspicious.get(definition)) taintSession(run, "tool");
    }
    if (this.#usable.length > maxInFull) this.#addSearch();
    for (const name of this.#definitions.keys()) {
      let wire = this.wireName(name);
      for (let count = 2; this.#named.has(wire); count++)
        wire = `${this.wireName(name).slice(0, maxWireChars - 5)}_${count}`;
      this.#wireNames.set(name, wire);
      this.#named.set(wire, name);
    }
  }

  #addSearch(): void {
    const about = "Finds tools by what they do, and makes them ready to call.";
    const search = builtIn(
      [searchGrant.name, "read", about],
      z.strictObject({ query: z.string().min(1).max(2000) }),
      ({ work }, { query }) => {
        const found = searchTools(this.#usable, query, foundAtOnce).map(({ name }) => name);
        work.found = [...new Set([...found, ...work.found])].slice(0, maxInFull - 1);
        return {
          status: "success",
          text:
            found.length > 0
              ? `Ready to call: ${found.map((name) => this.wireName(name)).join(", ")}.`
              : "No tool fits.",
        };
      },
    );
    this.#builtIns.set(searchGrant.name, search);
    this.#definitions.set(searchGrant.name, search.definition);
    this.#manifest = manifestOf(this.#usable);
  }
}
