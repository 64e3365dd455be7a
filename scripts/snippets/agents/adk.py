import asyncio
import os

from google.adk.agents import Agent
from google.adk.models.lite_llm import LiteLlm
from google.adk.runners import InMemoryRunner


def look_up(order: int) -> str:
    """Says where an order is."""
    return f"Order {order} has shipped."


model = LiteLlm("openai/scripted", api_base=os.environ["MODEL_URL"], api_key="none")
runner = InMemoryRunner(Agent(name="helpdesk", model=model, tools=[look_up]))
asyncio.run(runner.run_debug("Where are my orders?"))
