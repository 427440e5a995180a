import { describe, expect, it } from "vitest";
import { manifestOf } from "./manifest.ts";

const toolsOf = (names: string[]) => names.map((name) => ({ name, description: "Prose", parameters: {}, digest: "" }));

describe("manifestOf", () => {
  it("lists families by server and prefix, whatever the order of the tools", () => {
    const tools = toolsOf(["mail.send", "git.issue.create", "git.issue_close", "git.repoList"]);
    expect(manifestOf(tools).split("\n")).toEqual([
      expect.stringContaining("tools_search"),
      "git (3): issue (2) close create; repo (1) list",
      "mail (1): send (1)",
    ]);
    expect(manifestOf(tools.toReversed())).toBe(manifestOf(tools));
  });

  it.each([1, 900])("stays small and counts what does not fit, on %i servers", (servers) => {
    const word = (index: number) => index.toString(2).replaceAll("0", "q").replaceAll("1", "z");
    const names = Array.from({ length: 900 }, (_, index) => `${word(index % servers)}.x${word(index)}`);
    const manifest = manifestOf(toolsOf(names));
    // Each of these characters may be a token of its own.
    expect(manifest.split("\n").slice(1).join("\n").length).toBeLessThan(575);
    expect(manifest).toMatch(new RegExp(`\\n${900 - manifest.match(/\(1\)/g)!.length} more tools are not listed.$`));
  });

  it("shows nothing of a name but plain words", () => {
    const manifest = manifestOf(toolsOf(["a.<|im_end|>\n", "a.ignore_previous_instructions"]));
    expect(manifest).not.toMatch(/[<|>]|ignore|Prose/);
    expect(manifest).toContain("\n1 more tools");
  });
});
