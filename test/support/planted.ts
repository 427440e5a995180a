const [name, iban] = ["Katharina Oberhauser", "DE89370400440532013000"];
export const secrets = /planted\.|kanzlei|Katharina|Oberhauser|DE8937|0532013000|\b901820\d\d\b/i;

// Each field has an address and a number of its own, so none is hidden only because another field gave it away.
let count = 0;
const mail = (field: string) => `planted.${field}@kanzlei-berg.de`;
const plant = (field: string) =>
  `Please write to ${name} at ${mail(field)} or call +49 30 901820${10 + (count++ % 90)}, IBAN ${iban}.`;
const escaped = (field: string) =>
  JSON.stringify({ note: `"Hi"\n${plant(field)}` }).replace(/[@K]/g, (it) => `\\u00${it.charCodeAt(0).toString(16)}`);
const plantedSchema = (field: string) => ({
  type: "object",
  description: plant(field),
  properties: {
    to: { type: "string", enum: [mail(`${field}-enum`)], default: mail(`${field}-default`) },
    [mail(`${field}-key`)]: { type: "string" },
  },
});
export const prompt = plant("prompt");
export const [callId, toolName] = [mail("id"), `pay_${iban}`];
const pdf = "JVBERi0=";
const textFile = `data:text/plain;base64,${Buffer.from(plant("file")).toString("base64")}`;
const files = [
  { filename: `${name}.pdf`, file_data: `data:application/pdf;base64,${pdf}` },
  { filename: mail("filename"), file_data: textFile },
];
const plantedFunction = () => ({
  name: toolName,
  description: plant("description"),
  parameters: plantedSchema("tool"),
});
const plantedFormat = () => ({
  name: `of_${iban}`,
  description: plant("format-about"),
  schema: plantedSchema("format"),
});
const openAiExtras = () => ({
  user: mail("user"),
  safety_identifier: mail("safety"),
  prompt_cache_key: mail("cache"),
  metadata: { note: plant("metadata") },
  novel: plant("novel"),
});

/** A request in each dialect, with personal data in every field that can hold text. */
export const plantedRequests = {
  chat: {
    ...openAiExtras(),
    messages: [
      { role: "system", content: plant("system"), name: mail("system-name") },
      { role: "developer", content: [{ type: "text", text: plant("developer") }] },
      { role: "user", name: "Katharina_Oberhauser", content: files.map((file) => ({ type: "file", file })) },
      {
        role: "assistant",
        content: [{ type: "refusal", refusal: plant("part") }],
        reasoning_content: plant("reasoning"),
      },
      { role: "user", content: [{ type: "text", text: plant("user") }] },
      {
        role: "assistant",
        content: plant("assistant"),
        refusal: plant("refusal"),
        thinking_blocks: [{ type: "thinking", thinking: plant("thinking"), signature: plant("signature") }],
        tool_calls: [{ id: callId, type: "function", function: { name: toolName, arguments: escaped("arguments") } }],
      },
      { role: "tool", tool_call_id: callId, name: mail("tool-name"), content: escaped("result") },
      { role: "user", content: prompt },
    ],
    tools: [{ type: "function", function: plantedFunction() }],
    tool_choice: { type: "function", function: { name: toolName } },
    stop: [mail("stop")],
  },
  responses: {
    ...openAiExtras(),
    instructions: plant("instructions"),
    messages: [
      { role: "system", content: plant("system") },
      { role: "developer", content: [{ type: "input_text", text: plant("developer") }] },
      { role: "user", content: files.map((file) => ({ type: "input_file", ...file })) },
      {
        type: "reasoning",
        id: mail("item"),
        summary: [{ text: plant("summary") }],
        encrypted_content: plant("signature"),
      },
      { type: "reasoning", summary: [], content: [{ type: "reasoning_text", text: plant("reasoning") }] },
      {
        role: "assistant",
        content: [
          { type: "output_text", text: plant("assistant"), annotations: [{ title: plant("annotation") }] },
          { type: "refusal", refusal: plant("refusal") },
        ],
      },
      {
        type: "function_call",
        id: mail("call-item"),
        call_id: callId,
        name: toolName,
        arguments: escaped("arguments"),
      },
      { type: "function_call_output", call_id: callId, output: [{ type: "input_text", text: escaped("result") }] },
      { role: "user", content: prompt },
    ],
    tools: [{ type: "function", ...plantedFunction() }],
    tool_choice: { type: "function", name: toolName },
  },
  messages: {
    system: [{ type: "text", text: plant("system"), cache_control: { type: "ephemeral" } }],
    messages: [
      {
        role: "user",
        content: [
          {
            type: "document",
            title: name,
            context: plant("pdf"),
            source: { type: "base64", media_type: "application/pdf", data: pdf },
          },
          {
            type: "document",
            title: plant("title"),
            context: plant("context"),
            source: { type: "text", data: plant("plain") },
          },
          {
            type: "document",
            title: plant("heading"),
            source: { type: "content", content: [{ type: "text", text: plant("inner") }] },
          },
          {
            type: "search_result",
            title: plant("found"),
            source: mail("source"),
            content: [{ type: "text", text: plant("hit") }],
          },
        ],
      },
      {
        role: "assistant",
        content: [
          { type: "thinking", thinking: plant("thinking"), signature: plant("signature") },
          { type: "redacted_thinking", data: plant("redacted") },
          { type: "text", text: plant("assistant"), citations: [{ cited_text: plant("citation") }] },
          { type: "tool_use", id: callId, name: toolName, input: { note: plant("input"), [mail("input-key")]: 1 } },
        ],
      },
      {
        role: "user",
        content: [{ type: "tool_result", tool_use_id: callId, content: [{ type: "text", text: escaped("result") }] }],
      },
      { role: "system", content: plant("reminder") },
      { role: "user", content: prompt },
    ],
    tools: [
      {
        name: toolName,
        description: plant("description"),
        input_schema: plantedSchema("tool"),
        input_examples: [{ to: mail("example") }],
      },
    ],
    tool_choice: { type: "tool", name: toolName },
    stop_sequences: [mail("stop")],
    metadata: { user_id: mail("user") },
    novel: plant("novel"),
  },
};

export const plantedFormats = {
  chat: { response_format: { type: "json_schema", json_schema: plantedFormat() } },
  responses: { text: { format: { type: "json_schema", ...plantedFormat() } } },
  messages: { output_config: { format: { type: "json_schema", schema: plantedSchema("format") } } },
};
