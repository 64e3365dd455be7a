"""Records the production fixtures beside this file from real libraries and their instrumentation.

    pip install -r requirements.txt && python record.py

Only the model is scripted. It answers on a loopback port, in OpenAI's protocol.

  gateway.pb.gz, agent.pb.gz   one request through a gateway to a Pydantic AI agent with a database
  conversation.pb.gz           that agent through QUESTIONS, with its history in every prompt
  client.pb.gz, client-logs.pb.gz   the same conversation from a bare OpenAI client: no tool spans
"""

from __future__ import annotations

import gzip
import json
import os
import sqlite3
import threading
import urllib.request
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any
from wsgiref.simple_server import make_server

from openai import OpenAI
from opentelemetry.exporter.otlp.proto.common._log_encoder import encode_logs
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor
from opentelemetry.instrumentation.sqlite3 import SQLite3Instrumentor
from opentelemetry.instrumentation.wsgi import OpenTelemetryMiddleware
from opentelemetry.propagate import inject
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import (
    InMemoryLogRecordExporter,
    SimpleLogRecordProcessor,
)
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic_ai import Agent
from pydantic_ai.capabilities import Instrumentation
from pydantic_ai.messages import ModelMessage
from pydantic_ai.models.instrumented import InstrumentationSettings
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

STOCK = {"kettle": 4, "lamp": 11, "desk": 2}
# The model looks a stocked item up once, and any other three times. It needs no tool for thanks.
QUESTIONS = [
    "kettle",
    "hammock",
    "lamp",
    "thanks",
    "desk",
    "kettle",
    "thanks",
    "lamp",
    "desk",
    "kettle",
]


class Service:
    def __init__(self, name: str, version: str) -> None:
        self.resource = Resource({"service.name": name, "service.version": version})
        self.spans = InMemorySpanExporter()
        self.provider = TracerProvider(resource=self.resource)
        self.provider.add_span_processor(SimpleSpanProcessor(self.spans))

    def save(self, name: str) -> None:
        save(name, encode_spans(self.spans.get_finished_spans()).SerializeToString())
        self.spans.clear()


def save(name: str, body: bytes) -> None:
    Path(__file__).with_name(f"{name}.pb.gz").write_bytes(gzip.compress(body, mtime=0))


def serve(answer: Callable[[bytes], bytes], service: Service | None = None) -> str:
    def app(environ: dict[str, Any], start_response: Any) -> list[bytes]:
        body = answer(environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"])))
        start_response("200 OK", [("Content-Type", "application/json")])
        return [body]

    traced: Any = OpenTelemetryMiddleware(app, tracer_provider=service.provider) if service else app
    server = make_server("127.0.0.1", 0, traced)
    server.base_environ["SERVER_NAME"] = "localhost"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def post(url: str, body: bytes) -> bytes:
    headers: dict[str, str] = {}
    inject(headers)
    with urllib.request.urlopen(urllib.request.Request(url, body, headers)) as response:
        return bytes(response.read())


def model(request: bytes) -> bytes:
    messages = json.loads(request)["messages"]
    asked = max(at for at, message in enumerate(messages) if message["role"] == "user")
    item = messages[asked]["content"]
    tries = sum(message["role"] == "tool" for message in messages[asked:])
    reply: dict[str, Any] = {
        "role": "assistant",
        "content": f"That is all about {item}.",
    }
    if item != "thanks" and tries < (1 if item in STOCK else 3):
        function = {
            "name": "find_stock",
            "arguments": json.dumps({"item": item + "s" * tries}),
        }
        call = {
            "id": f"call_{uuid.uuid4().hex[:12]}",
            "type": "function",
            "function": function,
        }
        reply = {"role": "assistant", "content": None, "tool_calls": [call]}
    choice = {
        "index": 0,
        "message": reply,
        "finish_reason": "stop" if reply["content"] else "tool_calls",
    }
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    head = {
        "id": f"chatcmpl-{uuid.uuid4().hex[:12]}",
        "object": "chat.completion",
        "created": 1,
    }
    return json.dumps({**head, "model": "scripted", "choices": [choice], "usage": usage}).encode()


def record_agent(model_url: str) -> None:
    gateway, shop = Service("gateway", "9.9.9"), Service("shop", "2.0.0")
    plain = sqlite3.connect(":memory:", check_same_thread=False)
    plain.execute("CREATE TABLE stock (item, count)")
    plain.executemany("INSERT INTO stock VALUES (?, ?)", STOCK.items())
    database = SQLite3Instrumentor.instrument_connection(plain, tracer_provider=shop.provider)

    def find_stock(item: str) -> list[Any]:
        cursor = database.cursor()
        cursor.execute("SELECT item, count FROM stock WHERE item = ?", [item])
        return cursor.fetchall()

    agent = Agent(
        OpenAIChatModel("scripted", provider=OpenAIProvider(base_url=model_url, api_key="none")),
        name="stock_clerk",
        tools=[find_stock],
        capabilities=[Instrumentation(InstrumentationSettings(tracer_provider=shop.provider))],
    )
    shop_url = serve(lambda question: agent.run_sync(question.decode()).output.encode(), shop)
    gateway_url = serve(lambda question: post(shop_url, question), gateway)
    post(gateway_url, b"hammock")
    gateway.save("gateway")
    shop.save("agent")

    history: list[ModelMessage] = []
    for question in QUESTIONS:
        history = agent.run_sync(question, message_history=history).all_messages()
    shop.save("conversation")


def record_client(model_url: str) -> None:
    shop, logs = Service("shop", "2.0.0"), InMemoryLogRecordExporter()  # type: ignore[no-untyped-call]
    loggers = LoggerProvider(resource=shop.resource)
    loggers.add_log_record_processor(SimpleLogRecordProcessor(logs))
    os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "true"
    instrumentor = OpenAIInstrumentor()  # type: ignore[no-untyped-call]
    instrumentor.instrument(tracer_provider=shop.provider, logger_provider=loggers)
    client = OpenAI(base_url=model_url, api_key="none")
    history: list[Any] = []
    for question in QUESTIONS:
        history.append({"role": "user", "content": question})
        with shop.provider.get_tracer("shop").start_as_current_span("answer"):
            while history[-1]["role"] != "assistant":
                reply = client.chat.completions.create(model="scripted", messages=history).choices[0]
                history.append(reply.message.model_dump(exclude_none=True))
                for call in history[-1].get("tool_calls", []):
                    item = json.loads(call["function"]["arguments"])["item"]
                    rows = json.dumps([[item, STOCK[item]]] if item in STOCK else [])
                    history.append({"role": "tool", "tool_call_id": call["id"], "content": rows})
    shop.save("client")
    save("client-logs", encode_logs(logs.get_finished_logs()).SerializeToString())


if __name__ == "__main__":
    url = serve(model)
    record_agent(url)
    record_client(url)
