import { describe, expect, it } from "vitest";
import { markingFinder } from "./markings.ts";

const labels = ["public", "internal", "confidential", "secret", "top-secret"];
const find = markingFinder(labels, [{ pattern: "^VS-NfD$", label: "confidential" }]);

describe("a marking", () => {
  it.each([
    ["CONFIDENTIAL\nThe merger", "confidential"],
    ["\ufeffConfidential\r\nThe merger", "confidential"],
    ["Memo\n\n  *** CONFIDENTIAL ***  \n", "confidential"],
    ["# Confidential", "confidential"],
    ["secret", "secret"],
    ['["CONFIDENTIAL\\nThe merger"]', "confidential"],
    ['{"lines":["Memo","CONFIDENTIAL","Text"]}', "confidential"],
    ['"CONFIDENTIAL\\nbody"', "confidential"],
    ['{"t":"Memo\\n\\tCONFIDENTIAL\\nbody"}', "confidential"],
    ['{"t":"CONFIDENTIAL \\u2013 merger"}', "confidential"],
    ['{"t":"\\u003ch1\\u003eSECRET\\u003c/h1\\u003e"}', "secret"],
    ["{'t': 'SECRET\\nbody'}", "secret"],
    ["\u001b[1mSECRET\u001b[0m", "secret"],
    ['["VS-NfD"]', "confidential"],
    ["<body><h1 class=x><b>SECRET</b></h1>", "secret"],
    ["Subject: CONFIDENTIAL", "confidential"],
    ["CONFIDENTIAL\tPage 1 of 3", "confidential"],
    ["Company Confidential", "confidential"],
    ['{"classification":"secret"}', "secret"],
    [`${"A secret is kept. ".repeat(20)}\n${" ".repeat(200)}SECRET`, "secret"],
    ["STRICTLY PRIVATE & CONFIDENTIAL", "confidential"],
    ["CONFIDENTIAL - do not forward", "confidential"],
    ["Subject: CONFIDENTIAL: Merger", "confidential"],
    ["CONFIDENTIAL: the merger closes in May", "confidential"],
    ["[SECRET] Plans", "secret"],
    ["SECRET//NOFORN", "secret"],
    ["INTERNAL USE ONLY", "internal"],
    ["TOP SECRET", "top-secret"],
    ["Classification: secret", "secret"],
    ["CONFI\u200bDENTIAL", "confidential"],
    ["ＳＥＣＲＥＴ", "secret"],
    ['{"body":"CONFIDENTIAL\\nThe merger"}', "confidential"],
    ['{"body": "Memo\\r\\nSECRET"}', "secret"],
    ["Memo\r\n vs-nfd \r\n", "confidential"],
    ['{"body":"VS-NfD\\nText"}', "confidential"],
    ["INTERNAL\nSECRET\nCONFIDENTIAL", "secret"],
  ])("raises %j to %s", (text, label) => expect(find(text, "public")).toBe(label));

  it.each([
    "Is this confidential?",
    "The secret of good bread is time.",
    "Secret agents are rare.",
    "SECRETARY OF STATE",
    "SECRET_KEY=abc",
    "SECRET KEY",
    '{"kind":"Secret","SECRET":1}',
    "  SECRET: $VALUE",
    "SECRET: hunter2",
    "const SECRET = read();",
    "volumes:\n  secret:\n    name: tls",
    "call(\n  secret\n)",
    '{"type":"secret"}',
    "NOT CONFIDENTIAL",
    "What does VS-NfD mean?",
  ])("is not found in %j", (text) => expect(find(text, "public")).toBe("public"));

  it("never lowers a label", () => expect(find("INTERNAL", "secret")).toBe("secret"));
});
