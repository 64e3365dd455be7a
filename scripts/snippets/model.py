"""A scripted model behind OpenAI's chat completions API, on loopback."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


class Model(ThreadingHTTPServer):
    """Asks for the tool `look_up` on every turn but the last, and adds up what it served."""

    def __init__(self, turns: int) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.turns = turns
        self.served = {"llm_calls": 0, "tool_calls": 0, "input_tokens": 0, "output_tokens": 0}
        self.refused: list[str] = []

    def next_reply(self) -> tuple[Json, str, Json]:
        """Gives a message, its finish reason and its usage."""
        self.served["llm_calls"] += 1
        turn = self.served["llm_calls"]
        # No two turns cost the same, so a lost call and a doubled one cannot cancel out.
        tokens_in, tokens_out = 100 + 37 * turn, 10 + turn
        self.served["input_tokens"] += tokens_in
        self.served["output_tokens"] += tokens_out
        usage = {"prompt_tokens": tokens_in, "completion_tokens": tokens_out, "total_tokens": tokens_in + tokens_out}
        if turn >= self.turns:
            return {"role": "assistant", "content": "All of them have shipped."}, "stop", usage

        self.served["tool_calls"] += 1
        function = {"name": "look_up", "arguments": json.dumps({"order": turn})}
        call = {"index": 0, "id": f"call_{turn}", "type": "function", "function": function}
        return {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls", usage


class Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        if self.path != "/v1/chat/completions":
            return self.refuse()
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message, reason, usage = self.server.next_reply()
        head = {"id": f"chatcmpl-{self.server.served['llm_calls']}", "created": 1, "model": request["model"]}
        if request.get("stream"):
            parts: list[Json] = [
                {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
                {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]},
                {"choices": [], "usage": usage},
            ]
            events = [json.dumps({**head, "object": "chat.completion.chunk", **part}) for part in parts]
            self.answer("text/event-stream", "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"]))
        else:
            choice = {"index": 0, "message": message, "finish_reason": reason}
            reply = {**head, "object": "chat.completion", "choices": [choice], "usage": usage}
            self.answer("application/json", json.dumps(reply))

    def answer(self, content_type: str, text: str) -> None:
        body = text.encode()
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def refuse(self) -> None:
        """This server is also the agent's proxy, so a request for any other host ends here."""
        self.server.refused.append(self.requestline)
        self.send_error(403)

    do_CONNECT = do_GET = do_PUT = refuse

    def log_message(self, format: str, *args: Any) -> None:
        pass
