import os

from strands import Agent, tool
from strands.models.openai import OpenAIModel


def look_up(order: int) -> str:
    """Says where an order is."""
    return f"Order {order} has shipped."


model = OpenAIModel(model_id="scripted", client_args={"base_url": os.environ["MODEL_URL"], "api_key": "none"})
Agent(model=model, name="helpdesk", tools=[tool(look_up)])("Where are my orders?")
