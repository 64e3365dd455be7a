"""Makes a long run, whose model spans each carry the whole history, and sends or saves it. Prints one JSON object.

Tool results are source text, from Python's own library. Images are random bytes in base64.
"""

import argparse
import base64
import gzip
import itertools
import json
import random
import sysconfig
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

import grpc
from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span
from replay import post
from senders import TRACE_ID
from workload import SPANS_PER_REQUEST, START_NS, Attributes, key_values, message

RUN_ID = "10" * 16
AGENT, ANSWER = "coder", "The tests pass now."
SMALL_BATCH_SPANS = 8
OTHER_REQUESTS_A_SECOND = 10
IMAGE_EVERY = 5
PATIENCE_S = 300


@dataclass
class Shape:
    label: str
    turns: int
    result_bytes: int
    image_bytes: int = 0


SHAPES = {
    "short": Shape("200 turns, results of 0.7 kB", 200, 700),
    "wide": Shape("200 turns, results of 4 kB", 200, 4_000),
    "long": Shape("2,000 turns, results of 0.7 kB", 2_000, 700),
    "images": Shape("200 turns, a 300 kB image in every fifth", 200, 700, 300_000),
}


class LongRun:
    def __init__(self, shape: Shape) -> None:
        self.shape, self.rng = shape, random.Random(1)
        self.history = [json.dumps(message("user", "text", content="Make the tests pass."))]
        self.span_count, self.sent_bytes = 2 * shape.turns + 2, 0

    def distinct_bytes(self) -> int:
        """Once all spans are made."""
        return sum(map(len, self.history))

    def span(self, number: int, name: str, attributes: Attributes) -> Span:
        return Span(
            trace_id=bytes.fromhex(RUN_ID),
            span_id=(number + 2).to_bytes(8),
            parent_span_id=(1).to_bytes(8),
            name=name,
            start_time_unix_nano=START_NS + number * 10**9,
            end_time_unix_nano=START_NS + (number + 1) * 10**9,
            attributes=key_values({"gen_ai.operation.name": name, **attributes}),
        )

    def chat(self, number: int, reply: dict[str, object]) -> Span:
        sent = f"[{', '.join(self.history)}]"
        self.history.append(json.dumps(reply))
        attributes: Attributes = {
            "gen_ai.request.model": "gpt-4o-mini",
            "gen_ai.response.id": f"chatcmpl-{self.rng.randbytes(10).hex()}",
            "gen_ai.usage.input_tokens": len(sent) // 4,
            "gen_ai.usage.output_tokens": 30,
            "gen_ai.input.messages": sent,
            "gen_ai.output.messages": json.dumps([reply]),
        }
        return self.span(number, "chat", attributes)

    def spans(self) -> Iterator[Span]:
        shape = self.shape
        files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
        source = "".join(file.read_text(errors="replace") for file in files)
        assert len(source) >= shape.turns * shape.result_bytes
        for turn in range(shape.turns):
            call_id, arguments = f"call_{self.rng.randbytes(8).hex()}", {"path": f"src/part_{turn}.py"}
            yield self.chat(2 * turn, message("assistant", "tool_call", id=call_id, name="read", arguments=arguments))
            result = source[turn * shape.result_bytes : (turn + 1) * shape.result_bytes]
            attributes = {
                "gen_ai.tool.name": "read",
                "gen_ai.tool.call.id": call_id,
                "gen_ai.tool.call.arguments": json.dumps(arguments),
                "gen_ai.tool.call.result": result,
            }
            yield self.span(2 * turn + 1, "execute_tool", attributes)
            self.history.append(json.dumps(message("tool", "tool_call_response", id=call_id, response=result)))
            if shape.image_bytes and turn % IMAGE_EVERY == 0:
                image = base64.b64encode(self.rng.randbytes(shape.image_bytes * 3 // 4)).decode()
                self.history.append(json.dumps(message("user", "blob", mime_type="image/png", content=image)))
        yield self.chat(2 * shape.turns, message("assistant", "text", content=ANSWER))
        root = self.span(2 * shape.turns, "invoke_agent", {"gen_ai.agent.name": AGENT})
        root.span_id, root.parent_span_id, root.start_time_unix_nano = (1).to_bytes(8), b"", START_NS
        yield root

    def requests(self, batch_spans: int) -> Iterator[ExportTraceServiceRequest]:
        spans = self.spans()
        for _ in range(0, self.span_count, batch_spans):
            request = ExportTraceServiceRequest()
            group = request.resource_spans.add()
            group.resource.attributes.extend(key_values({"service.name": AGENT, "harness.version": "h1"}))
            group.scope_spans.add().spans.extend(itertools.islice(spans, batch_spans))
            self.sent_bytes += request.ByteSize()
            yield request


def timed_post(port: int, body: bytes, headers: dict[str, str]) -> float:
    link, started = HTTPConnection("127.0.0.1", port, timeout=PATIENCE_S), time.monotonic()
    status, reply = post(link, body, headers)
    link.close()
    if status != 200:
        raise RuntimeError(f"a request got {status}: {reply!r}")
    return time.monotonic() - started


def timed_call(port: int, request: ExportTraceServiceRequest, compression: grpc.Compression) -> float:
    """The time includes the client's compression."""
    body = request.SerializeToString()
    with grpc.insecure_channel(f"127.0.0.1:{port}", compression=compression) as channel:
        export = channel.unary_unary("/opentelemetry.proto.collector.trace.v1.TraceService/Export")
        # `serve` closes a new connection that stays silent for 10 s, and compressing a gigabyte takes longer.
        export(b"", timeout=PATIENCE_S)
        started = time.monotonic()
        export(body, timeout=PATIENCE_S)
        return time.monotonic() - started


# Each sends one request to a port, and gives the seconds until its answer.
TRANSPORTS: dict[str, Callable[[int, ExportTraceServiceRequest], float]] = {
    "http": lambda port, request: timed_post(port, request.SerializeToString(), {}),
    "http-gzip": lambda port, request: timed_post(
        port, gzip.compress(request.SerializeToString(), 1), {"Content-Encoding": "gzip"}
    ),
    "http-json": lambda port, request: timed_post(
        port, json.dumps(MessageToDict(request)).encode(), {"Content-Type": "application/json"}
    ),
    "grpc": lambda port, request: timed_call(port, request, grpc.Compression.NoCompression),
    "grpc-gzip": lambda port, request: timed_call(port, request, grpc.Compression.Gzip),
}


def send_others(others: Path, port: int, stop: threading.Event) -> None:
    """Each round through the folder has trace ids of its own."""
    bodies = [file.read_bytes() for file in sorted(others.glob("*.pb"))]
    for copy, body in itertools.product(range(256), bodies):
        if stop.wait(1 / OTHER_REQUESTS_A_SECOND):
            return
        # A backslash would start an escape in the replacement.
        timed_post(port, TRACE_ID.sub(b"\n\x10" + bytes([copy]).replace(b"\\", b"\\\\"), body), {})


def send_as_it_goes(run: LongRun, port: int, others: Path, seconds: float) -> list[float]:
    stop, started, waits = threading.Event(), time.monotonic(), []
    with ThreadPoolExecutor(1) as pool:
        other_traffic = pool.submit(send_others, others, port, stop)
        try:
            for number, request in enumerate(run.requests(SMALL_BATCH_SPANS)):
                due = started + seconds * number * SMALL_BATCH_SPANS / run.span_count
                time.sleep(max(0, due - time.monotonic()))
                waits.append(TRANSPORTS["http"](port, request))
        finally:
            stop.set()
        other_traffic.result()
    return waits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("way", choices=["as-it-goes", *TRANSPORTS, "file"])
    parser.add_argument("to", help="a port on 127.0.0.1, or the file")
    parser.add_argument("--others", type=Path, help="for as-it-goes: a folder from workload.py, to send meanwhile")
    parser.add_argument("--seconds", type=float, default=60, help="for as-it-goes: how long the run takes")
    args = parser.parse_args()
    run, waits = LongRun(SHAPES[args.shape]), []
    if args.way == "as-it-goes":
        waits = send_as_it_goes(run, int(args.to), args.others, args.seconds)
    elif args.way == "file":
        with Path(args.to).open("wb") as file:
            file.writelines(request.SerializeToString() for request in run.requests(SPANS_PER_REQUEST))
    else:
        waits = [TRANSPORTS[args.way](int(args.to), request) for request in run.requests(SPANS_PER_REQUEST)]
    facts = {"run_id": RUN_ID, "agent": AGENT, "answer": ANSWER, "label": run.shape.label, "spans": run.span_count}
    sizes = {"distinct_bytes": run.distinct_bytes(), "sent_bytes": run.sent_bytes}
    print(json.dumps(facts | sizes | {"slowest_answer_s": max(waits, default=None)}))


if __name__ == "__main__":
    main()
