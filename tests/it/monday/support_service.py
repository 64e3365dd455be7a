"""Three weeks of a made-up support service, traced by Pydantic AI's own instrumentation.

    python support_service.py traces.pb [--seed N]    # also writes traces.truth.json
    zstd -19 traces.pb                                # as in recording/

Only the model is scripted, and the clock and the ids are controlled, so one seed gives one file.

  all three weeks      the help has nothing on gift cards: the agent searches three times, and gives up
                       get_order is sometimes busy: the agent tries again, and succeeds
  in the last week     v2 takes half of the chats, with other instructions and a model at 13 times the price
  from its Tuesday     get_invoice fails for every enterprise customer, under both versions, and the agent gives up
  months before        another agent, `newsletter`, ran for the last time
"""

import argparse
import asyncio
import json
import random
import uuid
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

import opentelemetry.sdk.trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.trace import SpanKind
from pydantic_ai import Agent, RunContext
from pydantic_ai.capabilities import Instrumentation
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, UserPromptPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.instrumented import InstrumentationSettings
from pydantic_ai.usage import RequestUsage
from schedule import Request, schedule, truth
from texts import COMMENTS

# With this seed the outage has 11 runs of 8 customers. The first is under v2, and most are under v1.
DEFAULT_SEED = 15
VERSIONS = {
    "v1": ("gpt-4o-mini", "You are the shop's support agent. Look things up, and answer in the customer's language."),
    "v2": ("gpt-4.1", "You help the shop's customers. Use your tools, be brief, and answer in their language."),
}
HELP_SEARCHES = {"help": ["account and returns"], "gift card": ["gift card", "voucher", "redeem a gift code"]}


class World(IdGenerator):
    """The clock, the ids and the spans of all services."""

    def __init__(self, seed):
        self.rng = random.Random(f"world {seed}")
        self.now_ns = 0
        self.next_trace_id = 0
        self.spans = InMemorySpanExporter()
        # The SDK takes no clock as an argument.
        opentelemetry.sdk.trace.time_ns = lambda: self.now_ns

    def begin(self, at, trace_id):
        self.now_ns = int(at.timestamp()) * 10**9
        self.next_trace_id = int(trace_id, 16)

    def wait(self, usual_ms):
        self.now_ns += round(usual_ms * self.rng.lognormvariate(0, 0.3)) * 10**6

    def uuid(self):
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def generate_trace_id(self):
        return self.next_trace_id

    def generate_span_id(self):
        return self.rng.getrandbits(64)

    def provider(self, service, version):
        resource = Resource({"service.name": service, "service.version": version})
        provider = TracerProvider(resource=resource, id_generator=self)
        provider.add_span_processor(SimpleSpanProcessor(self.spans))
        return provider


class Model:
    """Makes the calls of its script, one in each turn, and then gives the script's reply."""

    def __init__(self, world):
        self.world, self.calls, self.reply = world, [], ""

    async def answer(self, messages, _info):
        self.world.wait(700)
        asked = max(at for at, m in enumerate(messages) if any(isinstance(p, UserPromptPart) for p in m.parts))
        turn = sum(isinstance(message, ModelResponse) for message in messages[asked:])
        if turn < len(self.calls):
            tool, arguments = self.calls[turn]
            part, output_tokens = ToolCallPart(tool, arguments, tool_call_id=f"call_{len(messages)}"), 24
        else:
            part, output_tokens = TextPart(self.reply), len(self.reply) // 3
        usage = RequestUsage(input_tokens=2400 + 45 * len(messages), output_tokens=output_tokens)
        return ModelResponse(parts=[part], usage=usage)


def instrumented(provider):
    return [Instrumentation(InstrumentationSettings(tracer_provider=provider, include_model_request_parameters=False))]


class SupportService:
    def __init__(self, world, version):
        self.world, self.model, self.histories = world, Model(world), defaultdict(list)
        self.orders_tried = set()
        provider = world.provider("support", version)
        self.tracer = provider.get_tracer("support")
        model_name, instructions = VERSIONS[version]
        self.agent = Agent(
            FunctionModel(self.model.answer, model_name=model_name),
            name="support",
            instructions=instructions,
            deps_type=Request,
            tools=[self.search_help, self.get_order, self.get_invoice],
            capabilities=instrumented(provider),
        )

    async def search_help(self, context: RunContext[Request], query: str):
        """Search the help centre."""
        self.world.wait(120)
        return [] if context.deps.topic == "gift card" else [{"title": "Your account and returns", "page": 12}]

    async def get_order(self, context: RunContext[Request], order: int):
        """Look an order up."""
        self.world.wait(90)
        is_first_try = context.deps.trace_id not in self.orders_tried
        self.orders_tried.add(context.deps.trace_id)
        if context.deps.order_service_busy and is_first_try:
            raise ToolFailed("HTTP 429 Too Many Requests from the order service")
        return {"order": order, "status": "shipped"}

    async def get_invoice(self, context: RunContext[Request], invoice: int):
        """Fetch an invoice, and mail it to the customer."""
        self.world.wait(200)
        if context.deps.billing_down:
            raise ToolFailed("HTTP 500 Internal Server Error from the billing service")
        return {"invoice": invoice, "total": 240, "paid": True}

    async def handle(self, request):
        self.world.begin(request.at, request.trace_id)
        self.model.calls, self.model.reply = calls_for(request), request.reply
        customer = request.customer
        attributes = {
            "user.id": customer.id,
            "customer.tier": customer.tier,
            "region": customer.region,
            "channel": request.channel,
            "locale": customer.language,
            "request.id": self.world.uuid(),
        }
        with self.tracer.start_as_current_span("POST /chat", kind=SpanKind.SERVER, attributes=attributes) as span:
            result = await self.agent.run(
                request.question,
                deps=request,
                message_history=self.histories[request.chat],
                conversation_id=request.chat,
                run_id=f"run-{request.trace_id[:8]}",
            )
            self.histories[request.chat] = result.all_messages()
            if request.thumbs_up is not None:
                praise, complaint = COMMENTS[customer.language]
                thumbs = {
                    "gen_ai.evaluation.name": "thumbs",
                    "gen_ai.evaluation.score.value": float(request.thumbs_up),
                    "gen_ai.evaluation.explanation": praise if request.thumbs_up else complaint,
                }
                span.add_event("gen_ai.evaluation.result", thumbs)


def calls_for(request):
    if request.topic == "order":
        return [("get_order", {"order": request.number})] * (2 if request.order_service_busy else 1)
    if request.topic in ("invoice", "once more"):
        return [("get_invoice", {"invoice": request.number})]
    return [("search_help", {"query": query}) for query in HELP_SEARCHES.get(request.topic, [])]


async def send_newsletters(world):
    """A small agent with a fault of its own, which was switched off in July."""

    async def list_offers(day: int):
        """List a day's offers."""
        world.wait(150)
        if day % 3 == 0:
            raise ToolFailed("The catalogue is locked")
        return ["kettle", "lamp"]

    model = Model(world)
    agent = Agent(
        FunctionModel(model.answer, model_name="gpt-4o-mini"),
        name="newsletter",
        tools=[list_offers],
        capabilities=instrumented(world.provider("newsletter", "1.0")),
    )
    for day in range(12):
        world.begin(datetime(2026, 7, 1, 6, tzinfo=UTC) + timedelta(days=day), world.rng.randbytes(16).hex())
        model.calls, model.reply = [("list_offers", {"day": day})], "The newsletter for today is ready."
        await agent.run("Write today's newsletter.", conversation_id=world.uuid(), run_id=world.uuid())


def without_stack_traces(export):
    """They name the folders of the machine that made the file."""
    for resource in export.resource_spans:
        for scope in resource.scope_spans:
            for event in (event for span in scope.spans for event in span.events):
                for attribute in list(event.attributes):
                    if attribute.key == "exception.stacktrace":
                        event.attributes.remove(attribute)
    return export


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("output", type=Path)
    parser.add_argument("--seed", type=int, default=DEFAULT_SEED)
    options = parser.parse_args()

    world, requests = World(options.seed), schedule(options.seed)
    await send_newsletters(world)
    services = {version: SupportService(world, version) for version in VERSIONS}
    for request in requests:
        await services[request.version].handle(request)

    export = without_stack_traces(encode_spans(world.spans.get_finished_spans()))
    options.output.write_bytes(export.SerializeToString())
    facts = json.dumps(truth(options.seed, requests), indent=2, ensure_ascii=False)
    options.output.with_suffix(".truth.json").write_text(facts + "\n", encoding="utf-8")


if __name__ == "__main__":
    asyncio.run(main())
