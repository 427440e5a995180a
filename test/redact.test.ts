import { expect, it } from "vitest";
import { cloister } from "./support/cell.ts";

const rowsOf = (stdout: string) =>
  stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

it("redacts plain text, and changes nothing else", async () => {
  const input = "Dear Ms Katharina Oberhauser,\r\n\tpatient no. 48213 <EMAIL_1> zoe@example.org\r\nsee 48213";
  expect(await cloister(["redact"], { input })).toMatchObject({
    status: 0,
    stdout: "Dear Ms <PERSON_1>,\r\n\tpatient no. <RECORD_1> <EMAIL_1> <EMAIL_2>\r\nsee <RECORD_1>",
  });
});

it("answers each JSON line in UTF-16 offsets, past a byte order mark, CRLF and blank lines", async () => {
  const input = '\ufeff{"id":1,"text":"\ufeff😀\u2028zoe@example.org"}\r\n\r\n{"text":""}';
  const { status, stdout } = await cloister(["redact", "--jsonl"], { input });
  expect(status).toBe(0);
  expect(rowsOf(stdout)).toEqual([
    { text: "\ufeff😀\u2028<EMAIL_1>", spans: [{ start: 4, end: 19, type: "EMAIL" }] },
    { text: "", spans: [] },
  ]);
});

it.each([
  ["zoe@example.org", "is not JSON"],
  ['{"body":"zoe@example.org"}', 'is not an object with a string in "text"'],
])("names a bad line without quoting it: %s", async (line, complaint) => {
  const { status, stdout, stderr } = await cloister(["redact", "--jsonl"], { input: `{"text":"a"}\n\n${line}\n` });
  expect(status).toBe(2);
  expect(rowsOf(stdout)).toHaveLength(1);
  expect(stderr).toContain(`Line 3 of standard input ${complaint}`);
  expect(stderr).not.toContain("zoe");
});
