import json
import os
from typing import Any

from openai import OpenAI
from opentelemetry import trace


def look_up(order: int) -> str:
    """Says where an order is."""
    return f"Order {order} has shipped."


client = OpenAI(base_url=os.environ["MODEL_URL"], api_key="none")
messages: list[Any] = [{"role": "user", "content": "Where are my orders?"}]
with trace.get_tracer("helpdesk").start_as_current_span("request"):
    while True:
        reply = client.chat.completions.create(model="scripted", messages=messages).choices[0].message
        if not reply.tool_calls:
            break
        messages.append(reply)
        for call in reply.tool_calls:
            result = look_up(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
