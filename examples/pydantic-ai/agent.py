"""An order-status agent on Pydantic AI, with the framework's own instrumentation and a scripted model."""

import json
import sys
from pathlib import Path

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from pydantic_ai import Agent
from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
)
from pydantic_ai.models.function import AgentInfo, FunctionModel

ORDERS: dict[str, str] = json.loads(Path("orders.json").read_text())
QUESTION = sys.stdin.read()


def order_status(order: str) -> str:
    """Look up the status of an order."""
    return ORDERS[order]


def scripted_model(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
    """Asks again and again about a pending order, unless its instructions tell it not to."""
    order = QUESTION.strip(" ?\n").split()[-1]
    results = [part.content for m in messages for part in m.parts if isinstance(part, ToolReturnPart)]
    patience = 1 if "never repeat a call" in (info.instructions or "").lower() else 5
    if not results or (results[-1] == "pending" and len(results) < patience):
        return ModelResponse(parts=[ToolCallPart("order_status", {"order": order})])
    return ModelResponse(parts=[TextPart(f"Order {order} is {results[-1]}.")])


# The endpoint and the resource come from the OTEL_* variables that tracemend sets.
provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
Agent.instrument_all()

agent = Agent(
    FunctionModel(scripted_model, model_name="scripted-model"),
    name="orders",
    instructions=Path("prompts/system.md").read_text(),
    tools=[order_status],
)
print(agent.run_sync(QUESTION).output)
provider.shutdown()
