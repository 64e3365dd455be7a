"""A shop's support agent: Pydantic AI behind FastAPI. Nothing in it knows of tracemend."""

import json
from pathlib import Path

from fastapi import FastAPI
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from pydantic import BaseModel
from pydantic_ai import Agent
from pydantic_ai.messages import ModelMessage
from scripted_model import scripted_model

ARTICLES: dict[str, str] = json.loads(Path("articles.json").read_text())

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
Agent.instrument_all()

agent = Agent(scripted_model(), name="support", instructions=Path("prompts/system.md").read_text())
app = FastAPI()
histories: dict[str, list[ModelMessage]] = {}


@agent.tool_plain
def search_help(query: str) -> list[str]:
    """Search the help articles."""
    return [text for topic, text in ARTICLES.items() if topic in query.lower()]


@agent.tool_plain
def get_order(order: int) -> dict[str, int | str]:
    """Read an order's record."""
    return {"order": order, "status": "delivered" if order % 2 else "on its way", "total_eur": 10 + order % 90}


@agent.tool_plain
def refund(order: int) -> dict[str, int]:
    """Pay an order back. A real shop's tool must point at a test system before tracemend runs it."""
    return {"refunded_order": order}


class Chat(BaseModel):
    session: str
    message: str


@app.post("/chat")
async def chat(request: Chat) -> dict[str, str]:
    result = await agent.run(request.message, message_history=histories.get(request.session))
    histories[request.session] = result.all_messages()
    return {"reply": result.output}


@app.get("/healthz")
def healthz() -> str:
    return "ok"
