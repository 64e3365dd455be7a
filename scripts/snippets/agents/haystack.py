import os

from haystack.components.agents import Agent
from haystack.components.generators.chat import OpenAIChatGenerator
from haystack.dataclasses import ChatMessage
from haystack.tools import create_tool_from_function
from haystack.utils import Secret


def look_up(order: int) -> str:
    """Says where an order is."""
    return f"Order {order} has shipped."


model = OpenAIChatGenerator(model="scripted", api_base_url=os.environ["MODEL_URL"], api_key=Secret.from_token("none"))
agent = Agent(chat_generator=model, tools=[create_tool_from_function(look_up)])
agent.run(messages=[ChatMessage.from_user("Where are my orders?")])
