import os

from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool
from openai import AsyncOpenAI


def look_up(order: int) -> str:
    """Says where an order is."""
    return f"Order {order} has shipped."


model = OpenAIChatCompletionsModel("scripted", AsyncOpenAI(base_url=os.environ["MODEL_URL"], api_key="none"))
agent = Agent(name="helpdesk", model=model, tools=[function_tool(look_up)])
Runner.run_sync(agent, "Where are my orders?", max_turns=None)
