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
    ["<body><h1 class=x><b>SECRET</b></h1>", "secret"],
    ["Subject: CONFIDENTIAL", "confidential"],
    ["CONFIDENTIAL\tPage 1 of 3", "confidential"],
    ["Company Confidential", "confidential"],
    ['{"classification":"secret"}', "secret"],
    [`${"A secret is kept. ".repeat(20)}\n${" ".repeat(200)}SECRET`, "secret"],
    ["STRICTLY PRIVATE & CONFIDENTIAL", "confidential"],
    ["CONFIDENTIAL - do not forward", "confidential"],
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
    "  SECRET: $VALUE",
    "const SECRET = read();",
    "volumes:\n  secret:\n    name: tls",
    "call(\n  secret\n)",
    '{"type":"secret"}',
    "NOT CONFIDENTIAL",
    "What does VS-NfD mean?",
  ])("is not found in %j", (text) => expect(find(text, "public")).toBe("public"));

  it("never lowers a label", () => expect(find("INTERNAL", "secret")).toBe("secret"));
});
