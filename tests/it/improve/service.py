"""A service that doubles the first number of a conversation, and traces by hand. `ways.txt` lists how it behaves."""

import json
import os
import re
import sys
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

WAYS = Path("ways.txt").read_text().split()
RESOURCE = dict(pair.split("=") for pair in os.environ["OTEL_RESOURCE_ATTRIBUTES"].split(","))
if "nameless" in WAYS:
    RESOURCE = {}
numbers = {}
unsent = []


def attributes(pairs):
    return [{"key": key, "value": {"stringValue": value}} for key, value in pairs.items()]


def span(trace, parent, start, pairs):
    times = {"startTimeUnixNano": str(start), "endTimeUnixNano": str(time.time_ns())}
    ids = {"traceId": trace, "spanId": os.urandom(8).hex(), "parentSpanId": parent}
    return {"name": "step", **ids, **times, "attributes": attributes(pairs)}


def post(path, body):
    url = os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] + path
    urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), {"content-type": "application/json"}))


def export_in_batches():
    while "never" not in WAYS:
        time.sleep(2.5 if "late" in WAYS else 0.01)
        spans = [unsent.pop(0) for _ in range(len(unsent))]
        if spans:
            resource = {"attributes": attributes(RESOURCE)}
            post("/v1/traces", {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        unsent.append(span(os.urandom(16).hex(), "", time.time_ns(), {"http.route": self.path}))
        self.answer(200 if self.path == "/up" else 404, "ok")

    def do_POST(self):
        start = time.time_ns()
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "echo" in WAYS:
            return self.answer(
                200, {"reply": [self.path, self.headers["x-chat"] == request["session"], request["more"]]}
            )
        message = request["message"]
        if "die" in message:
            print("out of memory", file=sys.stderr, flush=True)
            os._exit(7)
        if "hang" in message:
            time.sleep(60)
        if "fail" in message:
            return self.answer(500, "no database")
        session = self.session(request)
        for number in re.findall(r"\d+", message):
            numbers.setdefault(session, int(number))
        number = numbers[session]

        _, trace, parent, _ = self.headers["traceparent"].split("-")
        if "deaf" in WAYS:
            trace, parent = os.urandom(16).hex(), ""
        # As some frameworks do, it calls each message a conversation of its own.
        agent = {"gen_ai.agent.name": "doubler", "gen_ai.conversation.id": os.urandom(4).hex()}
        root = span(trace, parent, start, {"gen_ai.operation.name": "invoke_agent", **agent})
        tokens = {"gen_ai.usage.input_tokens": "10", "gen_ai.usage.output_tokens": "1"}
        model = span(trace, root["spanId"], start, {"gen_ai.operation.name": "chat", **tokens})
        call = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": "multiply" if "double" in message else "remember",
            "gen_ai.tool.call.arguments": f"number {number}",
            "gen_ai.tool.call.result": "done",
        }
        unsent.extend([model, span(trace, root["spanId"], start + 1, call), root])
        if "scores" in WAYS:
            post("/api/v1/scores", {"trace_id": trace, "name": "tone", "value": 1})
        mistake = number % 2 if "sloppy" in WAYS else 0
        reply = str(number * 2 - mistake)
        if "streams" in WAYS:
            return self.stream([{"session": session}, *({"reply": digit} for digit in reply)])
        self.answer(200, {"reply": reply, "session": session}, {"set-cookie": f"chat={session}; HttpOnly"})

    def session(self, request):
        if "bakes" in WAYS:
            return int(self.headers.get("cookie", f"chat={len(numbers)}").removeprefix("chat="))
        if "names" in WAYS:
            assert "session" not in request or request["session"] in numbers
            return request.get("session", len(numbers))
        return request["session"]

    def stream(self, events):
        self.start_answer(200, {"content-type": "text/event-stream"})
        for event in events:
            self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())

    def answer(self, status, body, headers=None):
        self.start_answer(status, headers or {})
        self.wfile.write(json.dumps(body).encode())

    def start_answer(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


with Path("logs/starts").open("a") as starts:
    starts.write(f"{sys.argv[1]}\n")
threading.Thread(target=export_in_batches, daemon=True).start()
HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
