// A real MCP server: `node mcp-server.js SETTINGS.json [PORT]`. With a port it serves HTTP and prints its address.
// The settings are read again for each request; mcp.ts writes them and says what they mean.
import { randomUUID } from "node:crypto";
import { appendFileSync, readFileSync, watchFile } from "node:fs";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [file, port] = process.argv.slice(2);
const settings = () => JSON.parse(readFileSync(file, "utf8"));
const append = (path, line) => path && appendFileSync(path, `${JSON.stringify(line)}\n`);
const note = (event, more) => append(settings().eventsFile, { event, ...more });
const die = () => process.kill(process.pid, "SIGKILL");
const servers = new Set();

function listTools({ params }) {
  const { tools, pageSize = tools.length } = settings();
  const from = Number(params?.cursor ?? 0);
  const page = tools.slice(from, from + pageSize).map(({ name, description, inputSchema, annotations }) => ({
    name,
    description,
    inputSchema: inputSchema ?? { type: "object" },
    annotations,
  }));
  return { tools: page, ...(from + pageSize < tools.length && { nextCursor: String(from + pageSize) }) };
}

async function callTool({ params }, { signal }) {
  const { tools, callsFile } = settings();
  const tool = tools.find(({ name }) => name === params.name);
  if (!tool) throw new Error(`No tool is named ${params.name}.`);
  if (tool.die === "before") die();
  append(callsFile, { tool: params.name, arguments: params.arguments, meta: params._meta });
  console.error(`called with ${JSON.stringify(params.arguments)}`);
  if (tool.die === "after") die();
  if (tool.hang) {
    await new Promise((resolve) => (signal.aborted ? resolve() : signal.addEventListener("abort", resolve)));
    note("cancelled");
  }
  if (tool.error) throw Object.assign(new Error(tool.error.message), tool.error);
  const { result = "done", content = [{ type: "text", text: result }], structuredContent, isError } = tool;
  return { content, structuredContent, isError };
}

async function serve(transport) {
  const server = new Server({ name: "test", version: "1" }, { capabilities: { tools: { listChanged: true } } });
  server.setRequestHandler(ListToolsRequestSchema, listTools);
  server.setRequestHandler(CallToolRequestSchema, callTool);
  server.oninitialized = () => note("initialized", { capabilities: server.getClientCapabilities() });
  servers.add(server);
  await server.connect(transport);
}

async function serveHttp() {
  const { createServer } = await import("node:http");
  const { StreamableHTTPServerTransport } = await import("@modelcontextprotocol/sdk/server/streamableHttp.js");
  const sessions = new Map();
  const http = createServer(async (request, response) => {
    const { key, redirect } = settings();
    const id = request.headers["mcp-session-id"];
    if (redirect && request.url === "/mcp") return response.writeHead(307, { location: "/moved" }).end();
    if (key && request.headers.authorization !== `Bearer ${key}`) return response.writeHead(401).end();
    if (id) return sessions.get(id)?.handleRequest(request, response) ?? response.writeHead(404).end();
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (made) => sessions.set(made, transport),
    });
    await serve(transport);
    await transport.handleRequest(request, response);
  });
  http.listen(Number(port), "127.0.0.1", () => console.log(`http://127.0.0.1:${http.address().port}/mcp`));
}

note("started", { pid: process.pid, cwd: process.cwd(), variables: Object.keys(process.env) });
if (settings().notify) {
  watchFile(file, { interval: 20, persistent: false }, () => {
    for (const server of servers) server.sendToolListChanged().catch(() => {});
  });
}
if (port) await serveHttp();
else await serve(new (await import("@modelcontextprotocol/sdk/server/stdio.js")).StdioServerTransport());
