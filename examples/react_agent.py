"""A prebuilt ReAct agent that starts sqlward over stdio, on the database that SQLWARD_URL names."""

import asyncio
import os

from langchain.agents import create_agent
from langchain.messages import HumanMessage
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_mcp_adapters.sessions import StdioConnection
from langchain_mcp_adapters.tools import load_mcp_tools

from chat import INSTRUCTIONS, chat_model, options, print_steps


async def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--policy", help="a policy file whose database is ${SQLWARD_URL}")
    arguments = parser.parse_args()
    if not os.environ.get("SQLWARD_URL"):
        parser.error("set SQLWARD_URL, as in mysql://reader:password@localhost/shop")

    server: StdioConnection = {
        "transport": "stdio",
        "command": "sqlward",
        "args": ["serve", "--policy", arguments.policy] if arguments.policy else ["serve"],
        # A server inherits almost no variables. As an argument, the password would show in the list of processes.
        "env": {name: value for name, value in os.environ.items() if name.startswith(("SQLWARD_", "XDG_"))},
    }
    model = chat_model(arguments.model, arguments.base_url)

    # One session for the whole run. `get_tools()` works too, and starts a new server for each call.
    async with MultiServerMCPClient({"sqlward": server}).session("sqlward") as session:
        agent = create_agent(model, await load_mcp_tools(session), system_prompt=INSTRUCTIONS)
        await print_steps(agent.astream({"messages": [HumanMessage(arguments.question)]}, stream_mode="updates"))


if __name__ == "__main__":
    asyncio.run(main())
