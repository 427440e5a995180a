import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type Example, person, plain } from "./example.ts";

type Token = { word: string; isName: boolean };

function sentencesOf(file: string, nameTag: RegExp): Token[][] {
  return readFileSync(file, "utf8")
    .split(/\n\s*\n/)
    .map((block) => block.split("\n").map((line) => line.trim().split(/\s+/)))
    .map((rows) => rows.map((row) => ({ word: row[0] ?? "", isName: nameTag.test(row.at(-1) ?? "") })));
}

/** Puts tokens back together as they were probably typed. */
function joinTokens(tokens: Token[]): Example {
  const pieces: Example = [];
  for (const [index, { word, isName }] of tokens.entries()) {
    const before = tokens[index - 1]?.word ?? "(";
    const space = /^([.,:;!?)]+|'\w{1,2}|n't)$/.test(word) || /^[(#@]$/.test(before) ? "" : " ";
    const last = pieces.at(-1);
    if (isName && last?.isName) last.text += space + word;
    else pieces.push(plain(space), { text: word, isName });
  }
  return pieces;
}

/** One token a line, with its tag last. Account handles are dropped: the corpora disagree on whether they are names. */
export function readTagged(file: string, nameTag: RegExp): Example[] {
  const isHandle = (tokens: Token[], at: number): boolean =>
    tokens[at]?.word[0] === "@" || tokens[at - 1]?.word === "@";
  return sentencesOf(file, nameTag).map((tokens) => joinTokens(tokens.filter((_, at) => !isHandle(tokens, at))));
}

/** The SEC filings tag the words "Borrower" and "Lender" as people. */
export function readFilings(file: string): Example[] {
  return sentencesOf(file, /PER$/).map((tokens) =>
    joinTokens(tokens.map(({ word, isName }) => ({ word, isName: isName && !/^(borrower|lender)/i.test(word) }))),
  );
}

type Row = { text: string; spans: { start: number; end: number; type: string }[] };

/** Three rows in five. Those at 0, 5, 10… are for measuring and those at 1, 6, 11… for tuning. */
export function readAnnotated(file: string): Example[] {
  const lines = readFileSync(file, "utf8").trimEnd().split("\n");
  return lines
    .filter((_, index) => index % 5 > 1)
    .map((line) => {
      const { text, spans }: Row = JSON.parse(line);
      const pieces: Example = [];
      let done = 0;
      for (const { start, end, type } of spans.sort((a, b) => a.start - b.start)) {
        if (start < done || !/^(PER|LEGAL_PROFESSIONAL|NOMBRE_.*|CALLE)$/.test(type)) continue;
        const value = text.slice(start, end);
        const honorific =
          /^(?:Mmes?|Mlle|MM|Me|Mrs?|Ms|Dra?|Sir|M)(?!\p{Ll})[\s.]*(?:et Mme\s*)?/u.exec(value)?.[0] ?? "";
        pieces.push(plain(text.slice(done, start)));
        // Streets are found by rule, and the people they are named after would only confuse the tagger.
        if (type === "CALLE") pieces.push(plain("Calle 1"));
        else pieces.push(plain(honorific), person(value.slice(honorific.length)));
        done = end;
      }
      return [...pieces, plain(text.slice(done))];
    });
}

/** Code and manuals as text without names, less the lines that credit somebody. */
export function readTechnical(folder: string, maxCharacters: number): Example[] {
  const credits =
    /copyright|author|thank|contribut|\(c\)|©|github\.com|twitter|\bby [A-Z]|john|jane|alice|bob\b|smith/i;
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((file) => /\.(md|ts|js|py)$/.test(file) && !/node_modules|test|locale|licen|changelog|readme/i.test(file))
    .sort();
  const share = Math.ceil(maxCharacters / files.length);
  return files.map((file) => {
    const lines = readFileSync(join(folder, file), "utf8").slice(0, share).split("\n");
    return [plain(lines.filter((line) => !credits.test(line)).join("\n"))];
  });
}
