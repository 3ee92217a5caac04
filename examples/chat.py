"""What the two programs share: their options, the chat model, and the printing of each step."""

import argparse
import os
from collections.abc import AsyncIterator
from typing import Any

from langchain.chat_models import BaseChatModel, init_chat_model

INSTRUCTIONS = (
    "Answer the question from the database. List its tables first, then run one read-only query. "
    "If a call is refused, follow the hint and try again. Report only what the rows show."
)


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("question", nargs="?", default="Who are the top customers by total spending?")
    parser.add_argument("--model", required=True, help="PROVIDER:MODEL, or with --base-url the model's own name")
    parser.add_argument("--base-url", help="an OpenAI-compatible endpoint, such as http://localhost:11434/v1")
    return parser


def chat_model(name: str, base_url: str | None) -> BaseChatModel:
    if base_url is None:
        return init_chat_model(name)
    # Not OPENAI_API_KEY, which must not go to another host. Local servers ignore the key, but the client needs one.
    key = os.environ.get("MODEL_API_KEY", "unused")
    return init_chat_model(name, model_provider="openai", base_url=base_url, api_key=key)


async def print_steps(updates: AsyncIterator[Any]) -> None:
    """Prints the messages that each node of a graph adds. The last is the answer."""
    async for update in updates:
        for state in update.values():
            for message in state["messages"]:
                for call in getattr(message, "tool_calls", []):
                    print(f"> {call['name']} {call['args']}")
                if message.text:
                    print(printable(message.text))


def printable(text: str) -> str:
    """A model may repeat what it read in the database, which must not steer the terminal."""
    return "".join(letter if letter.isprintable() or letter == "\n" else ascii(letter)[1:-1] for letter in text)
