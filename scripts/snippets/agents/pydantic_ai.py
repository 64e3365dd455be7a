import os

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider


def look_up(order: int) -> str:
    """Says where an order is."""
    return f"Order {order} has shipped."


model = OpenAIChatModel("scripted", provider=OpenAIProvider(base_url=os.environ["MODEL_URL"], api_key="none"))
Agent(model, name="helpdesk", tools=[look_up]).run_sync("Where are my orders?")
