import { z } from "zod";

const count = z.int().min(0).optional();
const money = z.number().min(0).max(1e9).optional();

export const budgetSchema = z.strictObject({
  requestsPerMinute: count.describe("Turns, refused ones too."),
  tokensPerMinute: count.describe("Input and output tokens."),
  tokensPerDay: count.describe("For each UTC day."),
  tokensPerMonth: count.describe("For each UTC month."),
  costPerDay: money.describe("In the currency of the models' prices."),
  costPerMonth: money.describe("In the currency of the models' prices."),
});

export type Budget = z.output<typeof budgetSchema>;
