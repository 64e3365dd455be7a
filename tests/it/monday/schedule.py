"""Who asks the support service what and when, and what is true of it. A seed decides everything."""

import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from texts import TEXTS

FIRST_MONDAY = datetime(2026, 12, 7, tzinfo=UTC)
LAST_MONDAY = FIRST_MONDAY + timedelta(weeks=2)
OUTAGE_START = LAST_MONDAY + timedelta(days=1)
RUNS_A_WEEK = 300
ITALIAN_CHATS_A_WEEK = 5
TOPICS = ["order", "invoice", "help", "gift card"]
# Companies ask for invoices more often than others do.
TOPIC_WEIGHTS = {"enterprise": [25, 45, 12, 18], "pro": [40, 15, 25, 20], "free": [40, 15, 25, 20]}


@dataclass(frozen=True)
class Customer:
    id: str
    tier: str
    region: str
    language: str


@dataclass(frozen=True)
class Request:
    """One run. `order_service_busy` makes the first call of get_order fail."""

    trace_id: str
    chat: str
    customer: Customer
    channel: str
    version: str
    at: datetime
    topic: str
    number: int
    question: str
    reply: str
    order_service_busy: bool
    billing_down: bool
    thumbs_up: bool | None

    @property
    def gave_up(self) -> bool:
        return self.billing_down or self.topic == "gift card"


def schedule(seed: int) -> list[Request]:
    rng = random.Random(seed)
    customers = [new_customer(rng, number) for number in range(400)]
    requests: list[Request] = []
    for week in range(3):
        monday = FIRST_MONDAY + timedelta(weeks=week)
        enough = len(requests) + RUNS_A_WEEK
        for _ in range(ITALIAN_CHATS_A_WEEK):
            requests += chat(rng, Customer(f"u{rng.randrange(900, 1000)}", "free", "eu", "it"), monday)
        while len(requests) < enough:
            requests += chat(rng, rng.choice(customers), monday)
    return sorted(requests, key=lambda request: request.at)


def new_customer(rng: random.Random, number: int) -> Customer:
    tier = "enterprise" if number % 10 == 0 else rng.choice(["free", "free", "pro"])
    language = "de" if rng.random() < 0.25 else "en"
    region = "eu" if language == "de" else rng.choice(["eu", "us", "us", "apac"])
    return Customer(f"u{number}", tier, region, language)


def chat(rng: random.Random, customer: Customer, monday: datetime) -> list[Request]:
    at = monday + timedelta(days=rng.randrange(7), seconds=rng.randrange(7 * 3600, 21 * 3600))
    chat_id, channel = f"chat-{rng.getrandbits(32):08x}", rng.choice(["web", "web", "app", "email"])
    version = "v2" if at >= LAST_MONDAY and rng.random() < 0.5 else "v1"
    texts = TEXTS[customer.language]
    requests, number = [], 0
    for topic in topics(rng, customer):
        if topic != "once more":
            number = rng.randrange(10_000, 100_000)
        question, reply = rng.choice(texts[topic])
        billing_down = topic in ("invoice", "once more") and customer.tier == "enterprise" and at >= OUTAGE_START
        if billing_down:
            reply = texts["no invoice"]
        chance_of_thumbs_up = 0.1 if billing_down or topic == "gift card" else 0.97
        is_rated = topic != "thanks" and rng.random() < 0.35
        request = Request(
            trace_id=rng.randbytes(16).hex(),
            chat=chat_id,
            customer=customer,
            channel=channel,
            version=version,
            at=at,
            topic=topic,
            number=number,
            question=question.format(n=number),
            reply=reply.format(n=number),
            order_service_busy=topic == "order" and rng.random() < 0.2,
            billing_down=billing_down,
            thumbs_up=rng.random() < chance_of_thumbs_up if is_rated else None,
        )
        requests.append(request)
        at += timedelta(seconds=rng.randrange(40, 180))
    return requests


def topics(rng: random.Random, customer: Customer) -> list[str]:
    if customer.language == "it":
        return [rng.choice(["order", "gift card"])]
    asked = []
    for topic in rng.choices(TOPICS, TOPIC_WEIGHTS[customer.tier], k=rng.choice([1, 1, 1, 2, 2, 3])):
        asked.append(topic)
        if topic == "invoice" and rng.random() < 0.15:
            asked.append("once more")
    if rng.random() < 0.15:
        asked.append("thanks")
    return asked


def truth(seed: int, requests: list[Request]) -> dict[str, object]:
    """What a report on the last week should find. It comes from the schedule, and not from the traces."""
    week = [request for request in requests if request.at >= LAST_MONDAY]
    outage = [request for request in week if request.billing_down]

    def count(language: str, only_gave_up: bool) -> int:
        return sum(r.customer.language == language and (r.gave_up or not only_gave_up) for r in week)

    return {
        "seed": seed,
        "week": LAST_MONDAY.strftime("%G-W%V"),
        "runs": len(week),
        "v2_runs": sum(request.version == "v2" for request in week),
        "enterprise_runs": sum(request.customer.tier == "enterprise" for request in week),
        "empty_search_runs": sum(request.topic == "gift card" for request in week),
        "empty_search_excused": sum(
            r.topic == "gift card" and bool(r.thumbs_up) and r.customer.language == "it" for r in week
        ),
        "retried_order_runs": sum(request.order_service_busy for request in week),
        "english_gave_up_runs": count("en", only_gave_up=True),
        "german_gave_up_runs": count("de", only_gave_up=True),
        "italian_runs": count("it", only_gave_up=False),
        "outage": [
            {
                "trace_id": request.trace_id,
                "weekday": request.at.strftime("%A"),
                "version": request.version,
                "user_id": request.customer.id,
                "question": request.question,
            }
            for request in outage
        ],
    }
