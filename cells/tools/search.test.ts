import { describe, expect, it } from "vitest";
import { searchTools } from "./search.ts";

const tool = (name: string, description: string, properties = {}) => ({
  name,
  description,
  parameters: { type: "object", properties },
  digest: "",
});
const tools = [
  tool("mail.send_later", "Like mail.send, but will send mail later. Send mail, send more mail."),
  tool("mail.send", "Delivers a message"),
  tool("crm.accounts.listInvoices", "What a customer owes"),
  tool("sky.forecast", "The weather", { unit: { enum: ["celsius"] }, town: { description: "A postcode will do" } }),
];
const found = (query: string, limit = 5) => searchTools([...tools], query, limit).map(({ name }) => name);

describe("searchTools", () => {
  it.each([
    ["listing an invoice", "crm.accounts.listInvoices"],
    ["delivering messages", "mail.send"],
    ["Celsius", "sky.forecast"],
    ["postcodes", "sky.forecast"],
    ["town", "sky.forecast"],
  ])("finds %s", (query, name) => expect(found(query)).toEqual([name]));

  it.each(["mail.send", "mail_send", "send", "later, use mail.send."])("puts the tool named by %j first", (query) => {
    expect(found(query, 1)).toEqual(["mail.send"]);
  });

  it("finds nothing by stop words, schema keywords or an empty query", () => {
    expect([found("what is the"), found("object properties"), found(""), searchTools([], "mail", 5)].flat()).toEqual(
      [],
    );
  });
});
