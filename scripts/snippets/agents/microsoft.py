import asyncio
import os

from agent_framework import Agent
from agent_framework.openai import OpenAIChatCompletionClient


def look_up(order: int) -> str:
    """Says where an order is."""
    return f"Order {order} has shipped."


async def main() -> None:
    client = OpenAIChatCompletionClient(model="scripted", base_url=os.environ["MODEL_URL"], api_key="none")
    await Agent(client=client, name="helpdesk", tools=[look_up]).run("Where are my orders?")


asyncio.run(main())
