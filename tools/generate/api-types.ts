// Writes the console's types from the API's own description, so that it can call nothing else.
import { writeFileSync } from "node:fs";
import { compile, type JSONSchema } from "json-schema-to-typescript";
import { openApiDocument } from "../../services/gateway/openapi.ts";

type Content = Record<string, { schema?: JSONSchema } | undefined>;

type Described = {
  parameters: { name: string; in: string; schema: JSONSchema }[];
  requestBody?: { content: Content };
  responses: { 200: { content: Content } };
};

function objectOf(properties: Record<string, JSONSchema | undefined>, required = true): JSONSchema {
  const given = Object.entries(properties).filter((entry): entry is [string, JSONSchema] => entry[1] !== undefined);
  return {
    type: "object",
    properties: Object.fromEntries(given),
    required: required ? given.map(([name]) => name) : [],
    additionalProperties: false,
  };
}

function schemaOf({ parameters, requestBody, responses }: Described): JSONSchema {
  const within = (place: string): Record<string, JSONSchema> =>
    Object.fromEntries(parameters.flatMap((each) => (each.in === place ? [[each.name, each.schema]] : [])));
  const { content } = responses[200];
  return objectOf({
    params: objectOf(within("path")),
    query: objectOf(within("query"), false),
    body: requestBody && (requestBody.content["application/json"]?.schema ?? { tsType: "Blob" }),
    response: content["application/json"]?.schema,
    event: content["text/event-stream"]?.schema,
  });
}

const { paths } = openApiDocument(undefined) as { paths: Record<string, Record<string, Described>> };
const calls = Object.entries(paths)
  .filter(([path]) => !/^\/v1\/(chat|responses|messages|embeddings)/.test(path))
  .flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, each]) => [`${method.toUpperCase()} ${path}`, schemaOf(each)]),
  );
const options = {
  format: false,
  bannerComment: "// Generated from /openapi.json.",
  ignoreMinAndMaxItems: true,
  additionalProperties: false,
};
writeFileSync(
  "services/console/app/api/schema.d.ts",
  await compile(objectOf(Object.fromEntries(calls)), "Calls", options),
);
