"""Other ways to send workload.py's spans than replay.py's: over gRPC, one at a time, and many times over."""

import argparse
import asyncio
import itertools
import json
import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import grpc
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from replay import post

CONNECTIONS = 4
SINGLE_SPANS, SINGLE_CONNECTIONS = 50_000, 100
# A span's 16-byte trace id field, up to the tag of the span id that follows it.
TRACE_ID = re.compile(rb"\n\x10.(?=.{15}\x12\x08)", re.DOTALL)


def spans_in(workload: Path) -> int:
    return int(json.loads((workload / "manifest.json").read_text())["spans"])


def over_grpc(workload: Path, port: int) -> int:
    with grpc.insecure_channel(f"127.0.0.1:{port}") as channel, ThreadPoolExecutor(CONNECTIONS) as pool:
        export = channel.unary_unary("/opentelemetry.proto.collector.trace.v1.TraceService/Export")
        list(pool.map(lambda body: export(body.read_bytes(), timeout=60), sorted(workload.glob("*.pb"))))
    return spans_in(workload)


def one_span_bodies(workload: Path) -> Iterator[bytes]:
    for body in sorted(workload.glob("*.pb")):
        for group in ExportTraceServiceRequest.FromString(body.read_bytes()).resource_spans:
            for span in group.scope_spans[0].spans:
                request = ExportTraceServiceRequest()
                request.resource_spans.add(resource=group.resource).scope_spans.add().spans.append(span)
                yield request.SerializeToString()


def one_at_a_time(workload: Path, port: int) -> int:
    bodies = itertools.islice(one_span_bodies(workload), SINGLE_SPANS)
    head = b"POST /v1/traces HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/x-protobuf\r\n"

    async def connection() -> int:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        sent = 0
        for body in bodies:
            writer.write(b"%sContent-Length: %d\r\n\r\n%s" % (head, len(body), body))
            reply = await reader.readuntil(b"\r\n\r\n")
            if not reply.startswith(b"HTTP/1.1 200"):
                raise SystemExit(f"a span was refused: {reply!r}")
            length = re.search(rb"content-length: (\d+)", reply, re.IGNORECASE)
            await reader.readexactly(int(length[1]) if length else 0)
            sent += 1
        writer.close()
        return sent

    async def all_connections() -> int:
        return sum(await asyncio.gather(*(connection() for _ in range(SINGLE_CONNECTIONS))))

    return asyncio.run(all_connections())


def ten_times(workload: Path, port: int) -> int:
    """Each copy has trace ids of its own, and so is as many runs again."""

    def send(copy: int) -> None:
        link = HTTPConnection("127.0.0.1", port, timeout=60)
        for file in sorted(workload.glob("*.pb")):
            body = TRACE_ID.sub(b"\n\x10" + bytes([ord("0") + copy]), file.read_bytes())
            if (status := post(link, body, {})[0]) != 200:
                raise SystemExit(f"a request got {status}")

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        list(pool.map(send, range(10)))
    return 10 * spans_in(workload)


def main() -> None:
    ways = {"grpc": over_grpc, "single": one_at_a_time, "tenfold": ten_times}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("way", choices=ways)
    parser.add_argument("workload", type=Path)
    parser.add_argument("port", type=int, help="on 127.0.0.1")
    args = parser.parse_args()
    start = time.monotonic()
    spans = ways[args.way](args.workload, args.port)
    print(json.dumps({"spans": spans, "seconds": time.monotonic() - start}))


if __name__ == "__main__":
    main()
