"""Writes v1.jsonl and v2.jsonl: made-up OTLP traces of a shop's support desk, on the same tasks and chats."""

import random
from pathlib import Path

from recorder import Conversation, Customer, Run, Version
from scenes import CASES, COMPLAINTS, PRAISE, chats, play

SECOND_NS = 10**9
HOUR_NS = 3600 * SECOND_NS
MONDAY_NS = 1_797_811_200 * SECOND_NS  # 2026-12-21, 00:00 UTC

V1 = Version("v1", 0, "gpt-4o-mini", "Help the shop's customers. Search until you find the answer.", careful=False)
V2 = Version("v2", 2, "gpt-4o", "Help the shop's customers. Search once, never repeat a call, be brief.", careful=True)

TIERS = ["free", "free", "gold", "free", "enterprise", "free", "gold"]
REGIONS = ["uk", "eu", "us"]
CUSTOMERS = {f"u{n + 1}": Customer(f"u{n + 1}", TIERS[n % len(TIERS)], REGIONS[n % len(REGIONS)]) for n in range(21)}

# Unhappy customers give feedback more often, and a right answer does not please everyone.
RATED_SHARE_OF_FAILED = 0.55
RATED_SHARE_OF_PASSED = 0.2
THUMBS_UP_SHARE_OF_PASSED = 0.85


def main() -> None:
    rng = random.Random(52)
    for version in (V1, V2):
        lines = task_lines(rng, version) + chat_lines(version)
        Path(__file__).with_name(f"{version.name}.jsonl").write_text("".join(lines), encoding="utf-8")


def task_lines(rng: random.Random, version: Version) -> list[str]:
    tasks = [(case, number) for case, count in CASES.items() for number in range(count)]
    rng.shuffle(tasks)
    feedback_rng = random.Random(f"feedback {version.name}")
    lines = []
    for position, (case, number) in enumerate(tasks):
        run = Run(rng, version, Conversation(customer_of(case, number)), opening_ns(version) + position * HOUR_NS)
        passed = play(run, case, number)
        if feedback_rng.random() < (RATED_SHARE_OF_PASSED if passed else RATED_SHARE_OF_FAILED):
            up = passed and feedback_rng.random() < THUMBS_UP_SHARE_OF_PASSED
            run.thumbs(up, feedback_rng.choice(PRAISE) if up else COMPLAINTS[case])
        lines.append(run.line(f"{case}-{number + 1}", passed))
    return lines


def chat_lines(version: Version) -> list[str]:
    rng = random.Random(f"chats {version.name}")
    lines = []
    for position, chat in enumerate(chats(version.careful)):
        conversation = Conversation(CUSTOMERS[chat.user_id], f"{chat.name}-{version.name}")
        # One chat every six hours, between two tasks.
        start_ns = opening_ns(version) + position * 6 * HOUR_NS + HOUR_NS // 2
        for number, exchange in enumerate(chat.exchanges):
            run = Run(rng, version, conversation, start_ns)
            run.ask(exchange.question)
            for call in exchange.calls:
                run.call(call.tool, call.arguments, call.result)
            run.reply(exchange.reply)
            if exchange.comment:
                run.thumbs(exchange.passed, exchange.comment)
            lines.append(run.line(f"chat-{chat.name}-{number + 1}", exchange.passed))
            start_ns = run.now_ns + rng.randint(15, 60) * SECOND_NS
    return lines


def customer_of(case: str, number: int) -> Customer:
    """The same customer under both versions. The carrier that times out serves only the enterprise tier."""
    customers = list(CUSTOMERS.values())
    if case == "slow":
        return [customer for customer in customers if customer.tier == "enterprise"][number]
    return random.Random(f"{case} {number}").choice(customers)


def opening_ns(version: Version) -> int:
    return MONDAY_NS + (24 * version.first_day + 4) * HOUR_NS


if __name__ == "__main__":
    main()
