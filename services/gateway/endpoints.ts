import { anthropicMessages } from "./anthropic/dialect.ts";
import { chatEndpoint } from "./chat-endpoint.ts";
import { embeddingsEndpoint } from "./embeddings.ts";
import { openAiChat } from "./openai-chat/dialect.ts";
import { openAiResponses } from "./openai-responses/dialect.ts";

export const turnEndpoints = {
  "/v1/chat/completions": chatEndpoint(openAiChat),
  "/v1/responses": chatEndpoint(openAiResponses),
  "/v1/messages": chatEndpoint(anthropicMessages),
  "/v1/embeddings": embeddingsEndpoint,
};
