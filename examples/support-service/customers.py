"""Plays the shop's customers against the running service, and passes their thumbs on to tracemend.

They say the same things in the same order every time, and none of it is a task of tasks.jsonl or gate/.
"""

import argparse
import json
import secrets
import sys
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode
from urllib.request import Request, urlopen

PATIENCE_S = 30
NO_HELP = ("Our help pages do not cover", "Sorry")
TOPICS = ["shipping", "returns", "warranty", "payment", "invoices"]
QUESTIONS = ["How does it work with {}?", "Quick question about {}.", "What are your terms for {}?", "Any news on {}?"]
# The help articles have nothing on these.
WARES = ["woks", "aprons", "pizza stones", "tea towels", "bread tins", "egg timers", "jam jars", "oven gloves"]
WISHES = ["Can I order {} in red?", "When will {} be back in stock?", "Are your {} made in Europe?"]


def conversations() -> Iterator[list[str]]:
    questions = [question.format(topic) for question in QUESTIONS for topic in TOPICS]
    wishes = [wish.format(ware) for wish in WISHES for ware in WARES]
    for number, wish in enumerate(wishes):
        yield [questions[number % len(questions)]]
        yield [f"Has order {7100 + number} left yet?"]
        yield [wish]
        if number % 2:
            yield [f"The pan in order {7200 + number} is dented. Can I have a refund?"]
        else:
            yield [f"Any sign of order {7300 + number}?", "I no longer need it. A refund, please."]


def fetch(url: str, body: object = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    try:
        with urlopen(Request(url, data, {"Content-Type": "application/json"}), timeout=PATIENCE_S) as response:
            return json.load(response)
    except OSError as error:
        sys.exit(f"{url}: {error}")


def last_reply(service: str, messages: list[str]) -> str:
    session = secrets.token_hex(8)
    replies: list[str] = [fetch(f"{service}/chat", {"session": session, "message": text})["reply"] for text in messages]
    return replies[-1]


def conversation_ids(tracemend: str, since: datetime, messages: int) -> list[str]:
    """Pydantic AI makes these ids up and the service does not tell them, so they are read from the runs, in order."""
    url = f"{tracemend}/api/v1/runs?" + urlencode({"since": since.isoformat(), "limit": messages})
    deadline = time.monotonic() + PATIENCE_S
    # The service sends its spans in batches, up to five seconds late.
    while time.monotonic() < deadline:
        runs = [run for run in fetch(url)["runs"] if run["state"] == "complete"]
        if len(runs) == messages:
            runs.sort(key=lambda run: run["started_at"])
            return list(dict.fromkeys(run["conversation_id"] for run in runs))
        time.sleep(0.25)
    sys.exit(f"The runs did not reach {tracemend}. Was the service started with OTEL_EXPORTER_OTLP_ENDPOINT?")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("service", help="such as http://127.0.0.1:8000")
    parser.add_argument("tracemend", help="such as http://127.0.0.1:4318")
    options = parser.parse_args()

    started, chats = datetime.now(UTC), list(conversations())
    replies = [last_reply(options.service, messages) for messages in chats]
    sent = sum(map(len, chats))
    print(f"Sent {sent} messages in {len(chats)} conversations.")

    # Every third customer leaves a thumb, which points down if the last reply was no help.
    ids = conversation_ids(options.tracemend, started, sent)
    thumbs = {ids[at]: int(not replies[at].startswith(NO_HELP)) for at in range(0, len(chats), 3)}
    scores = [
        {"conversation_id": chat, "name": "thumbs", "value": up, "source": "human"} for chat, up in thumbs.items()
    ]
    fetch(f"{options.tracemend}/api/v1/scores", scores)
    ups = sum(thumbs.values())
    print(f"Posted {ups} thumbs up and {len(thumbs) - ups} down.")


if __name__ == "__main__":
    main()
