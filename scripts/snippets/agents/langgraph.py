import os

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI


def look_up(order: int) -> str:
    """Says where an order is."""
    return f"Order {order} has shipped."


model = ChatOpenAI(model="scripted", base_url=os.environ["MODEL_URL"], api_key="none")
graph = create_agent(model, [look_up], name="helpdesk")
# Only the snippet for Langfuse defines a config.
graph.invoke({"messages": [("user", "Where are my orders?")]}, globals().get("config"))
