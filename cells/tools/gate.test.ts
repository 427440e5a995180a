import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { type GateFacts, gate, modes } from "./gate.ts";
import { effects, grantFor, grantSchema } from "./grant.ts";
import { isVouched } from "./vouch.ts";

const labels = ["public", "internal", "secret"];

const send: GateFacts = {
  tool: "mail.send",
  granted: true,
  available: true,
  validArguments: true,
  effect: "send",
  mode: "agent",
  labels,
  label: "internal",
  clearance: "internal",
  returns: "internal",
  ceiling: "internal",
  selfHosted: true,
  mayLeave: false,
  region: "eu/de",
  pin: ["eu"],
  repeat: false,
  tainted: false,
  alwaysAsk: false,
  vouched: false,
  uncertain: false,
  approval: null,
  fault: false,
};

it.each<[Partial<GateFacts>, string]>([
  [{}, "NET_POSITIVE untainted"],
  [{ tainted: true }, "INSUFFICIENT_DATA needs_approval"],
  [{ tainted: true, approval: "d1" }, "NET_POSITIVE approved"],
  [{ tainted: true, vouched: true }, "NET_POSITIVE vouched"],
  [{ alwaysAsk: true, vouched: true }, "INSUFFICIENT_DATA needs_approval"],
  [{ uncertain: true }, "INSUFFICIENT_DATA outcome_unknown"],
  [{ tainted: true, effect: "read", mode: "ask" }, "NET_POSITIVE no_consequence"],
  [{ tainted: true, effect: "read", selfHosted: false, mayLeave: true }, "INSUFFICIENT_DATA needs_approval"],
  [{ effect: null, approval: "d1" }, "INSUFFICIENT_DATA undeclared_effect"],
  [{ fault: true, approval: "d1" }, "INSUFFICIENT_DATA fault"],
  [{ repeat: true }, "NEUTRAL repeat"],
  [{ granted: false }, "NEGATIVE not_granted"],
  [{ mode: "plan" }, "NEGATIVE mode"],
  [{ selfHosted: false }, "NEGATIVE tier"],
  [{ region: "us" }, "NEGATIVE pin"],
  [{ label: "secret" }, "NEGATIVE label"],
  [{ returns: "secret", effect: "read" }, "NEGATIVE returns"],
  [{ available: false }, "NEGATIVE unavailable"],
  [{ validArguments: false }, "NEGATIVE invalid_arguments"],
])("a send with %j is %s", (change, ruling) => {
  expect(Object.values(gate({ ...send, ...change })).join(" ")).toBe(ruling);
});

it("lets no approval, vouching or clean history turn a NEGATIVE", () => {
  const [often, label] = [fc.constantFrom(true, true, true, false), fc.constantFrom(...labels)];
  const facts = fc.record({
    granted: often,
    available: often,
    validArguments: often,
    selfHosted: often,
    mayLeave: often,
    tainted: often,
    effect: fc.constantFrom(...effects, null),
    mode: fc.constantFrom(...modes),
    region: fc.constantFrom("eu", "eu/de", "us", null),
    label,
    clearance: label,
    returns: label,
  });
  fc.assert(
    fc.property(facts, (change) => {
      const before = gate({ ...send, ...change });
      fc.pre(before.verdict === "NEGATIVE");
      expect(gate({ ...send, ...change, approval: "d1", vouched: true, tainted: false })).toEqual(before);
    }),
    { numRuns: 1000 },
  );
});

it("takes the most exact grant, whatever their order", () => {
  const grants = ["*", "mail.send", "mail.*", "mail.s*"].map((name) => grantSchema.parse({ name }));
  for (const order of [grants, grants.toReversed()]) {
    const found = ["mail.send", "mail.search", "mail.list", "mailer.list"].map((name) => grantFor(order, name)?.name);
    expect(found).toEqual(["mail.send", "mail.s*", "mail.*", "*"]);
  }
});

describe("vouching", () => {
  const grant = grantSchema.parse({
    name: "mail.send",
    vouch: { to: ["member", "typed"], amount: "typed", body: "any" },
  });
  const witnesses = {
    typed: "Pay 1,100 to <jimbob@example.org.uk>, and 20 to eve@example.org.",
    isMember: (name: string) => name === "ben",
  };

  it.each([
    [{ to: "ben", body: "Anything" }, true],
    [{ to: ["ben", "eve@example.org"], amount: 20 }, true],
    [{ to: "jimbob@example.org.uk" }, true],
    [{ to: "bob@example.org.uk" }, false],
    [{ to: "jimbob@example.org" }, false],
    [{ to: ["ben", "mallory"] }, false],
    [{ to: "" }, false],
    [{ to: { name: "ben" } }, false],
    [{ to: "ben", amount: 100 }, false],
    [{ to: "ben", bcc: "ben" }, false],
    [{ to: "ben", constructor: [] }, false],
  ])("%j: %s", (given, vouched) => expect(isVouched(grant, given, witnesses)).toBe(vouched));
});
