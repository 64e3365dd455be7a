"""Records what the agent does as OTLP spans in the GenAI conventions."""

import json
import random
from collections.abc import Mapping
from dataclasses import dataclass, field

Values = Mapping[str, str | int | float]
CACHE_BLOCK_TOKENS = 128


@dataclass(frozen=True)
class Version:
    name: str
    first_day: int
    model: str
    instructions: str
    careful: bool


@dataclass(frozen=True)
class Customer:
    id: str
    tier: str
    region: str


@dataclass
class Conversation:
    """What one run hands on to the next. A task that stands alone has no id."""

    customer: Customer
    id: str | None = None
    history: list[object] = field(default_factory=list)
    context_tokens: int = 0
    cached_tokens: int = 0


class Run:
    """One trace, built step by step."""

    def __init__(self, rng: random.Random, version: Version, conversation: Conversation, start_ns: int) -> None:
        self.rng, self.version, self.conversation = rng, version, conversation
        self.start_ns, self.now_ns = start_ns, start_ns
        self.trace_id, self.root_id = rng.randbytes(16).hex(), rng.randbytes(8).hex()
        self.spans: list[dict[str, object]] = []
        self.events: list[object] = []
        self.question = ""
        if not conversation.history:
            conversation.context_tokens = rng.randint(850, 950)

    def ask(self, question: str) -> None:
        self.question = question
        self.conversation.history.append(text_message("user", question))

    def reply(self, text: str, reason: str = "stop") -> None:
        self.call_model(text_message("assistant", text), reason, text_tokens=len(text) // 4)

    def call(self, tool: str, arguments: object, result: object = None, error: tuple[str, str] | None = None) -> None:
        """Records a tool call and the model call that asks for it. An error is a type and a message."""
        call_id = f"call_{len(self.conversation.history)}"
        request = {"type": "tool_call", "id": call_id, "name": tool, "arguments": arguments}
        self.call_model({"role": "assistant", "parts": [request]}, "tool_call")

        values = {
            "gen_ai.tool.name": tool,
            "gen_ai.tool.call.id": call_id,
            "gen_ai.tool.call.arguments": to_json(arguments),
        }
        values |= {"error.type": error[0]} if error else {"gen_ai.tool.call.result": to_json(result)}
        self.step(f"execute_tool {tool}", 5000 if error and error[0] == "TimeoutError" else 180, values)
        if error:
            self.spans[-1]["status"] = {"code": 2, "message": error[1]}

        response = {"type": "tool_call_response", "id": call_id, "response": ": ".join(error) if error else result}
        self.conversation.history.append({"role": "tool", "parts": [response]})

    def thumbs(self, up: bool, comment: str) -> None:
        values: Values = {
            "gen_ai.evaluation.name": "thumbs",
            "gen_ai.evaluation.score.value": 1.0 if up else 0.0,
            "gen_ai.evaluation.explanation": comment,
        }
        self.events.append(
            {"name": "gen_ai.evaluation.result", "timeUnixNano": str(self.now_ns), "attributes": attributes(values)}
        )

    def line(self, task: str, passed: bool) -> str:
        """The finished trace, as one line of OTLP JSON."""
        customer = self.conversation.customer
        values: Values = {
            "gen_ai.input.messages": to_json([text_message("user", self.question)]),
            "harness.task.id": task,
            "harness.task.passed": passed,
            "user.id": customer.id,
            "customer.tier": customer.tier,
            "region": customer.region,
        }
        root = self.span(self.root_id, "invoke_agent support", self.start_ns, values)
        if self.events:
            root["events"] = self.events
        resource = {"attributes": attributes({"service.name": "support", "harness.version": self.version.name})}
        request = {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": [*self.spans, root]}]}]}
        return to_json(request) + "\n"

    def call_model(self, output: Mapping[str, object], reason: str, text_tokens: int = 0) -> None:
        conversation = self.conversation
        values: dict[str, str | int] = {
            "gen_ai.provider.name": "openai",
            "gen_ai.request.model": self.version.model,
            "gen_ai.usage.input_tokens": conversation.context_tokens,
            "gen_ai.usage.cache_read.input_tokens": conversation.cached_tokens,
            "gen_ai.usage.output_tokens": self.rng.randint(20, 40) + text_tokens,
            "gen_ai.response.finish_reasons": to_json([reason]),
            "gen_ai.input.messages": to_json(conversation.history),
            "gen_ai.output.messages": to_json([{**output, "finish_reason": reason}]),
        }
        if not self.spans:
            values["gen_ai.system_instructions"] = self.version.instructions
        self.step(f"chat {self.version.model}", 1100, values)

        conversation.history.append(output)
        # The next prompt starts with this one, so it finds this one's whole blocks in the cache.
        conversation.cached_tokens = conversation.context_tokens // CACHE_BLOCK_TOKENS * CACHE_BLOCK_TOKENS
        conversation.context_tokens += self.rng.randint(90, 160)

    def step(self, name: str, usual_ms: int, values: Values) -> None:
        start_ns = self.now_ns
        self.now_ns += int(usual_ms * self.rng.lognormvariate(0, 0.25)) * 10**6
        span = self.span(self.rng.randbytes(8).hex(), name, start_ns, values)
        self.spans.append({**span, "parentSpanId": self.root_id})

    def span(self, span_id: str, name: str, start_ns: int, values: Values) -> dict[str, object]:
        common = {"gen_ai.operation.name": name.split()[0]}
        if self.conversation.id:
            common["gen_ai.conversation.id"] = self.conversation.id
        return {
            "traceId": self.trace_id,
            "spanId": span_id,
            "name": name,
            "startTimeUnixNano": str(start_ns),
            "endTimeUnixNano": str(self.now_ns),
            "attributes": attributes({**common, **values}),
        }


def attributes(values: Values) -> list[object]:
    kinds = {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}
    return [{"key": key, "value": {kinds[type(value)]: value}} for key, value in values.items()]


def text_message(role: str, text: str) -> dict[str, object]:
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
