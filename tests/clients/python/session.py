"""A session through the official SDK with a handshake, and one without. Takes a plan, and prints what it saw."""

import asyncio
import json
import sys
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import TextContent


async def converse(client: Client, calls: list[dict[str, Any]]) -> dict[str, object]:
    async with client:
        tools = await client.list_tools()
        results = [await client.call_tool(call["name"], call["arguments"]) for call in calls]
        return {
            "protocol": client.protocol_version,
            "tools": [tool.name for tool in tools.tools],
            "results": [
                {
                    "isError": result.is_error,
                    "content": [block.model_dump() for block in result.content if isinstance(block, TextContent)],
                }
                for result in results
            ],
        }


async def main() -> None:
    plan = json.loads(sys.argv[1])
    server = plan["server"]
    sessions = []
    async with httpx2.AsyncClient(headers=server.get("headers")) as http:
        for mode in ("legacy", "auto"):
            transport = (
                streamable_http_client(server["url"], http_client=http)
                if "url" in server
                else StdioServerParameters(command=server["command"], args=server["args"], env=server.get("env"))
            )
            sessions.append(await converse(Client(transport, mode=mode), plan["calls"]))
    print(json.dumps(sessions))


asyncio.run(main())
