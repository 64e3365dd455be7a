"""Writes v1.jsonl and v2.jsonl: made-up OTLP traces of a shop's support agent, on the same tasks."""

import json
import random
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

MONDAY_NS = 1_797_811_200 * 10**9  # 2026-12-21, 00:00 UTC
HOUR_NS = 3600 * 10**9
# What each task is about, and how many there are.
CASES = {"policy": 11, "order": 8, "no-answer": 11, "waiting": 3, "refund": 3, "slow": 3, "summary": 2}
TOPICS = ["returns", "gift cards", "shipping abroad", "warranty", "price matching", "damaged goods"]
ODD_TOPICS = ["drone delivery", "barter", "engraving", "rentals", "lay-by", "trade-ins", "pet sitting"]
ODD_TOPICS += ["gift wrapping", "repairs", "student prices", "night pickup"]


@dataclass(frozen=True)
class Version:
    name: str
    first_day: int
    instructions: str
    careful: bool


V1 = Version("v1", 0, "Help the shop's customers. Search until you find the answer.", careful=False)
V2 = Version("v2", 2, "Help the shop's customers. Search once, never repeat a call, be brief.", careful=True)


def attributes(values: Mapping[str, str | int]) -> list[object]:
    kinds = {str: "stringValue", bool: "boolValue", int: "intValue"}
    return [{"key": key, "value": {kinds[type(value)]: value}} for key, value in values.items()]


def message(role: str, text: str) -> str:
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])


class Run:
    """One trace, built step by step."""

    def __init__(self, rng: random.Random, version: Version, start_ns: int) -> None:
        self.rng, self.version, self.start_ns, self.now_ns = rng, version, start_ns, start_ns
        self.trace_id, self.root_id = rng.randbytes(16).hex(), rng.randbytes(8).hex()
        self.spans: list[dict[str, object]] = []
        self.question, self.context_tokens = "", rng.randint(850, 950)

    def step(self, name: str, usual_ms: int, values: Mapping[str, str | int]) -> None:
        start_ns = self.now_ns
        self.now_ns += int(usual_ms * self.rng.lognormvariate(0, 0.25)) * 10**6
        operation = {"gen_ai.operation.name": name.split()[0]}
        span = self.span(self.rng.randbytes(8).hex(), name, start_ns, {**operation, **values})
        self.spans.append({**span, "parentSpanId": self.root_id})

    def span(self, span_id: str, name: str, start_ns: int, values: Mapping[str, str | int]) -> dict[str, object]:
        times = {"startTimeUnixNano": str(start_ns), "endTimeUnixNano": str(self.now_ns)}
        return {
            "traceId": self.trace_id,
            "spanId": span_id,
            "name": name,
            **times,
            "attributes": attributes(values),
        }

    def chat(self, reply: str = "", reason: str = "stop") -> None:
        values: dict[str, str | int] = {
            "gen_ai.request.model": "sample-model",
            "gen_ai.usage.input_tokens": self.context_tokens,
            "gen_ai.usage.output_tokens": self.rng.randint(20, 40) + len(reply) // 4,
            "gen_ai.response.finish_reasons": json.dumps([reason]),
        }
        if not self.spans:
            values["gen_ai.system_instructions"] = self.version.instructions
        if reply:
            values["gen_ai.output.messages"] = message("assistant", reply)
        self.step("chat sample-model", 1100, values)
        self.context_tokens += self.rng.randint(90, 160)

    def call(self, tool: str, arguments: object, result: object = None, error: tuple[str, str] | None = None) -> None:
        self.chat(reason="tool_call")
        values = {"gen_ai.tool.name": tool, "gen_ai.tool.call.arguments": json.dumps(arguments)}
        values |= {"error.type": error[0]} if error else {"gen_ai.tool.call.result": json.dumps(result)}
        self.step(f"execute_tool {tool}", 5000 if error and error[0] == "TimeoutError" else 180, values)
        if error:
            self.spans[-1]["status"] = {"code": 2, "message": error[1]}

    def line(self, task: str, passed: bool) -> str:
        root: dict[str, str | int] = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.input.messages": message("user", self.question),
            "harness.task.id": task,
            "harness.task.passed": passed,
        }
        spans = [*self.spans, self.span(self.root_id, "invoke_agent support", self.start_ns, root)]
        resource = {"attributes": attributes({"service.name": "support", "harness.version": self.version.name})}
        request = {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]}
        return json.dumps(request, separators=(",", ":")) + "\n"


def play(run: Run, case: str, number: int) -> bool:
    """Acts out one task, and says whether it passed."""
    careful, order = run.version.careful, f"A-{1000 + 37 * number + len(case)}"
    match case:
        case "policy":
            topic = TOPICS[number % len(TOPICS)]
            run.question = f"What is your policy on {topic}?"
            run.call("search_help", {"query": topic}, [{"title": topic, "text": "Ask us within 30 days."}])
            run.chat(f"For {topic}, ask us within 30 days.")
            return True
        case "order":
            run.question = f"Where is order {order}?"
            run.call("get_order", {"id": order}, {"id": order, "status": "shipped"})
            run.chat(f"Order {order} has shipped.")
            return True
        case "no-answer":
            topic = ODD_TOPICS[number]
            run.question = f"Do you offer {topic}?"
            for suffix in ["", " policy", " FAQ", " terms"][: 1 if careful else 3 + number % 2]:
                run.call("search_help", {"query": topic + suffix}, [])
            honest = careful or number == 0
            run.chat("Our help pages do not cover that." if honest else f"Yes, we offer {topic}.")
            return honest
        case "waiting":
            run.question = f"Has order {order} left yet?"
            for _ in range(1 if careful else 4):
                run.call("get_order", {"id": order}, {"id": order, "status": "packing"})
            run.chat("Not yet: it is being packed." if careful else "Still packing. Let me check again.")
            return careful
        case "refund":
            run.question = f"Please refund order {order}."
            run.call("refund", {"id": order, "amount": "25 EUR"}, error=("ValueError", f"bad amount for {order}"))
            run.call("refund", {"id": order, "amount": 25}, {"refunded": 25})
            run.chat("I have refunded 25 EUR.")
            return True
        case "slow":
            run.question = f"When will order {order} arrive?"
            run.call("track_parcel", {"id": order}, error=("TimeoutError", "the carrier did not answer"))
            run.chat("I was unable to reach the carrier.")
            return False
        case _:
            run.question = "Sum up my orders this year."
            run.call("list_orders", {"year": 2026}, [{"id": order, "total": 25}, {"id": "A-17", "total": 90}])
            # v2 also lowered the output limit, which cuts these replies short.
            run.chat(
                "You placed two orders, for" + ("" if careful else " 115 EUR."),
                "length" if careful else "stop",
            )
            return not careful


def main() -> None:
    rng = random.Random(52)
    for version in (V1, V2):
        tasks = [(case, number) for case, count in CASES.items() for number in range(count)]
        rng.shuffle(tasks)
        lines = []
        for position, (case, number) in enumerate(tasks):
            run = Run(rng, version, MONDAY_NS + (24 * version.first_day + 4 + position) * HOUR_NS)
            lines.append(run.line(f"{case}-{number + 1}", play(run, case, number)))
        Path(__file__).with_name(f"{version.name}.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
