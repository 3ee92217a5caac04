"""A hand-built StateGraph that calls a running sqlward over streamable HTTP, with the token in SQLWARD_TOKEN."""

import asyncio
import os

from langchain.chat_models import BaseChatModel
from langchain.messages import HumanMessage, SystemMessage
from langchain.tools import BaseTool
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_mcp_adapters.sessions import StreamableHttpConnection
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from chat import INSTRUCTIONS, chat_model, options, print_steps


def build_graph(model: BaseChatModel, tools: list[BaseTool]) -> CompiledStateGraph[MessagesState]:
    """The model and the tools take turns, until the model asks for no more."""
    model_with_tools = model.bind_tools(tools)

    async def think(state: MessagesState) -> MessagesState:
        return {"messages": [await model_with_tools.ainvoke([SystemMessage(INSTRUCTIONS), *state["messages"]])]}

    graph = StateGraph(MessagesState)
    graph.add_node("think", think)
    graph.add_node("tools", ToolNode(tools))
    graph.add_edge(START, "think")
    graph.add_conditional_edges("think", tools_condition)
    graph.add_edge("tools", "think")
    return graph.compile()


async def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--server", required=True, help="sqlward's address, such as http://127.0.0.1:8080/mcp")
    arguments = parser.parse_args()
    token = os.environ.get("SQLWARD_TOKEN")
    if not token:
        parser.error("set SQLWARD_TOKEN to a token that `sqlward token` or `sqlward serve --http` printed")

    server: StreamableHttpConnection = {
        "transport": "streamable_http",
        "url": arguments.server,
        "headers": {"Authorization": f"Bearer {token}"},
    }
    tools = await MultiServerMCPClient({"sqlward": server}).get_tools()
    graph = build_graph(chat_model(arguments.model, arguments.base_url), tools)
    question: MessagesState = {"messages": [HumanMessage(arguments.question)]}
    await print_steps(graph.astream(question, stream_mode="updates"))


if __name__ == "__main__":
    asyncio.run(main())
