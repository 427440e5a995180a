import { roundTrip } from "../turn/chat.ts";
import type { ChatRequest } from "../turn/model.ts";
import { type PartOf, planSchema, textOf } from "./parts.ts";
import type { Run } from "./run.ts";
import { modelOf } from "./run.ts";
import type { Toolbox } from "./toolbox.ts";

const maxSteps = 20;

/** Asks for the plan in a fixed form. It is the model's proposal, and permits nothing. */
export async function writePlan(run: Run, toolbox: Toolbox, request: ChatRequest): Promise<PartOf<"plan">> {
  const names = toolbox.forAgent();
  const title = { type: "string", maxLength: 200 };
  const tool = { type: "string", enum: ["none", ...names.slice(0, 200)] };
  const step = {
    type: "object",
    properties: { title, tool },
    required: ["title", "tool"],
    additionalProperties: false,
  };
  const properties = { goal: title, steps: { type: "array", items: step, minItems: 1, maxItems: maxSteps } };
  const schema = { type: "object", properties, required: ["goal", "steps"], additionalProperties: false };
  const ask = "Write the plan as JSON: its goal, and its steps in order, each with the tool that it needs or none.";
  const { parts } = await roundTrip(run.turn, modelOf(run), {
    ...request,
    messages: [...request.messages, { role: "user", parts: [{ type: "text", text: ask }] }],
    toolChoice: request.tools.length > 0 ? "none" : "auto",
    format: { type: "schema", name: "plan", schema },
  });
  const written = textOf({ parts: parts.filter((part) => part.type === "text") });
  const { goal, steps } = structured(written) ?? fromLines(textOf(run.question), written);
  return {
    type: "plan",
    goal,
    steps: steps
      .slice(0, maxSteps)
      .map((each) => ({ title: each.title, tool: names.find((name) => name === each.tool) })),
  };
}

function structured(written: string): Omit<PartOf<"plan">, "type"> | undefined {
  try {
    return planSchema.parse(JSON.parse(written));
  } catch {
    return undefined;
  }
}

/** Not every provider holds a model to a schema. */
function fromLines(goal: string, written: string): Omit<PartOf<"plan">, "type"> {
  const lines = written.split("\n").map((line) => line.replace(/^\s*(?:\d+[.)]|[-*])\s+/, "").trim());
  return { goal: goal.slice(0, 200), steps: lines.filter(Boolean).map((title) => ({ title })) };
}
