"""Small runs as OTLP/JSON lines: very many on one day, or with very many names."""

import argparse
import json
import random
from collections.abc import Callable
from pathlib import Path

DAY_START_NS = 1_797_811_200 * 10**9  # 2026-12-21T00:00:00Z
DAY_NS = 86_400 * 10**9
RUNS_A_NAME = 3
Json = dict[str, object]


def attributes(values: dict[str, str]) -> list[Json]:
    return [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]


def letters(number: int) -> str:
    """Error templates leave out numbers, so distinct errors need distinct words."""
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


def run(rng: random.Random, start_ns: int, agent: str, version: str, error: str | None, task: str = "") -> Json:
    """An agent's span, a model call and a tool call."""
    trace_id, root_id = rng.randbytes(16).hex(), rng.randbytes(8).hex()

    def span(name: str, offset_ms: int, duration_ms: int, values: dict[str, str]) -> Json:
        begin_ns = start_ns + offset_ms * 10**6
        return {
            "traceId": trace_id,
            "spanId": rng.randbytes(8).hex(),
            "parentSpanId": root_id,
            "name": name,
            "startTimeUnixNano": str(begin_ns),
            "endTimeUnixNano": str(begin_ns + duration_ms * 10**6),
            "attributes": attributes({"gen_ai.operation.name": name, **values}),
        }

    root = span("invoke_agent", 0, rng.randint(900, 5000), {"harness.task.id": task} if task else {})
    root |= {"spanId": root_id, "parentSpanId": ""}
    chat = span("chat", 1, 400, {"gen_ai.request.model": "small"})
    tool = span("execute_tool", 500, 300, {"gen_ai.tool.name": "search"})
    if error:
        tool["status"] = {"code": 2, "message": error}
    resource = {"attributes": attributes({"service.name": agent, "harness.version": version})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": [chat, tool, root]}]}]}


def one_more_run(seed: int) -> Json:
    """A run from the last seconds of the crowded day."""
    return run(random.Random(f"one more {seed}"), DAY_START_NS + DAY_NS - 10**9 + seed, "helpdesk", "v1", None)


def trial(agent: str, version: str, task: str) -> Json:
    return run(random.Random(f"{task} {version}"), DAY_START_NS, agent, version, None, task)


# For each crowd: its runs, and each run's agent, version and error by its number.
CROWDS: dict[str, tuple[int, Callable[[int], tuple[str, str, str | None]]]] = {
    "day": (200_000, lambda n: ("helpdesk", "v1", "index is down" if n % 20 == 0 else None)),
    "agents": (30_000, lambda n: (f"agent-{n // RUNS_A_NAME}", f"v{n % 2}", "index is down")),
    "versions": (30_000, lambda n: ("helpdesk", f"v{n // RUNS_A_NAME}", f"index {letters(n % 50)} is down")),
    "errors": (50_000, lambda n: ("helpdesk", f"v{n % 2}", f"index {letters(n)} is down")),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crowd", choices=CROWDS)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    runs, describe = CROWDS[args.crowd]
    rng = random.Random(1)
    with args.out.open("w") as out:
        for number in range(runs):
            start_ns = DAY_START_NS + number * (DAY_NS - 10**10) // runs
            print(json.dumps(run(rng, start_ns, *describe(number))), file=out)
    print(json.dumps({"runs": runs}))


if __name__ == "__main__":
    main()
