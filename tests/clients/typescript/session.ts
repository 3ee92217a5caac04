// A session through the official SDK with a handshake, and one without. Takes a plan, and prints what it saw.

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport, type StdioServerParameters } from "@modelcontextprotocol/client/stdio";

interface Plan {
  server: StdioServerParameters | { url: string; headers: Record<string, string> };
  calls: { name: string; arguments: Record<string, unknown> }[];
}

async function converse({ server, calls }: Plan, mode: "legacy" | "auto"): Promise<object> {
  const client = new Client({ name: "typescript-sdk", version: "1" }, { versionNegotiation: { mode } });
  await client.connect(
    "url" in server
      ? new StreamableHTTPClientTransport(new URL(server.url), { requestInit: { headers: server.headers } })
      : new StdioClientTransport(server),
  );
  const tools = (await client.listTools()).tools.map((tool) => tool.name);
  const results = [];
  for (const call of calls) results.push(await client.callTool(call));
  const protocol = client.getNegotiatedProtocolVersion();
  await client.close();
  return { protocol, tools, results };
}

const plan: Plan = JSON.parse(process.argv[2]);
console.log(JSON.stringify([await converse(plan, "legacy"), await converse(plan, "auto")]));
