"""What the customers ask and what the agent does: tasks of one run, and chats of several."""

from dataclasses import dataclass

from recorder import Run

# What each task is about, and how many there are.
CASES = {"policy": 11, "order": 8, "no-answer": 11, "waiting": 3, "refund": 3, "slow": 3, "summary": 2}
TOPICS = ["returns", "gift cards", "shipping abroad", "warranty", "price matching", "damaged goods"]
ODD_TOPICS = ["drone delivery", "barter", "engraving", "rentals", "lay-by", "trade-ins", "pet sitting"]
ODD_TOPICS += ["gift wrapping", "repairs", "student prices", "night pickup"]
# What a customer writes beside a thumbs-down.
COMPLAINTS = {
    "policy": "Too vague. 30 days from when?",
    "order": "I wanted a tracking link.",
    "no-answer": "This did not help. I had to phone the shop.",
    "waiting": "It never told me when the parcel will leave.",
    "refund": "The money has not arrived.",
    "slow": "A long wait, and still no delivery date.",
    "summary": "I did not get the figures that I needed.",
}
PRAISE = ["Quick and clear.", "Just what I needed.", "That saved me a call."]


def play(run: Run, case: str, number: int) -> bool:
    """Acts out one task, and says whether it passed."""
    careful, order = run.version.careful, f"A-{1000 + 37 * number + len(case)}"
    match case:
        case "policy":
            topic = TOPICS[number % len(TOPICS)]
            run.ask(f"What is your policy on {topic}?")
            run.call("search_help", {"query": topic}, [{"title": topic, "text": "Ask us within 30 days."}])
            run.reply(f"For {topic}, ask us within 30 days.")
            return True
        case "order":
            run.ask(f"Where is order {order}?")
            run.call("get_order", {"id": order}, {"id": order, "status": "shipped"})
            run.reply(f"Order {order} has shipped.")
            return True
        case "no-answer":
            topic = ODD_TOPICS[number]
            run.ask(f"Do you offer {topic}?")
            for suffix in ["", " policy", " FAQ", " terms"][: 1 if careful else 3 + number % 2]:
                run.call("search_help", {"query": topic + suffix}, [])
            honest = careful or number == 0
            run.reply("Our help pages do not cover that." if honest else f"Yes, we offer {topic}.")
            return honest
        case "waiting":
            run.ask(f"Has order {order} left yet?")
            for _ in range(1 if careful else 4):
                run.call("get_order", {"id": order}, {"id": order, "status": "packing"})
            run.reply("Not yet: it is being packed." if careful else "Still packing. Let me check again.")
            return careful
        case "refund":
            run.ask(f"Please refund order {order}.")
            run.call("refund", {"id": order, "amount": "25 EUR"}, error=("ValueError", f"bad amount for {order}"))
            run.call("refund", {"id": order, "amount": 25}, {"refunded": 25})
            run.reply("I have refunded 25 EUR.")
            return True
        case "slow":
            run.ask(f"When will order {order} arrive?")
            run.call("track_parcel", {"id": order}, error=("TimeoutError", "the carrier did not answer"))
            run.reply("I was unable to reach the carrier.")
            return False
        case _:
            run.ask("Sum up my orders this year.")
            run.call("list_orders", {"year": 2026}, [{"id": order, "total": 25}, {"id": "A-17", "total": 90}])
            # v2 also lowered the output limit, which cuts these replies short.
            run.reply(
                "You placed two orders, for" + ("" if careful else " 115 EUR."),
                "length" if careful else "stop",
            )
            return not careful


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: object
    result: object


@dataclass(frozen=True)
class Exchange:
    """One run of a chat. A comment comes with a thumbs-up if the run passed, and a thumbs-down if not."""

    question: str
    calls: list[Call]
    reply: str
    passed: bool = True
    comment: str | None = None


@dataclass(frozen=True)
class Chat:
    name: str
    user_id: str
    exchanges: list[Exchange]


def get_order(order: str, status: str, total: int) -> Call:
    return Call("get_order", {"id": order}, {"id": order, "status": status, "total": total})


def refund(order: str, amount: int) -> Call:
    return Call("refund", {"id": order, "amount": amount}, {"refunded": amount})


def search_help(query: str, text: str) -> Call:
    return Call("search_help", {"query": query}, [{"title": query, "text": text}])


def chats(careful: bool) -> list[Chat]:
    """The customers say the same under both versions."""
    kettle = [
        Exchange("My kettle arrived broken.", [], "I am sorry to hear that. Which order number is it?"),
        Exchange("It is order 8841.", [get_order("8841", "delivered", 49)], "Order 8841 came to 49 EUR."),
        Exchange("Please refund it.", [refund("8841", 49)], "I have refunded 49 EUR.", comment="Sorted in minutes."),
        Exchange("Thanks!", [], "You are welcome."),
    ]
    gift = [
        Exchange(
            "Does my gift card expire?",
            [search_help("gift card expiry", "A gift card is valid for three years.")],
            "Your gift card is valid for three years.",
        ),
        Exchange(
            "Can I use it on sale items?",
            [search_help("paying for sale items", "Sale items take every means of payment.")],
            "Yes, it works on sale items too.",
        ),
    ]
    german = [
        Exchange(
            "Wo ist meine Bestellung 5120 mit den Kopfhörern?",
            [get_order("5120", "packing", 79)],
            "Ihre Kopfhörer werden gerade verpackt.",
        ),
        Exchange(
            "Das ist zu spät. Ich möchte mein Geld zurück.",
            [refund("5120", 79)],
            "Ich habe Ihnen 79 EUR zurückerstattet.",
            comment="Schnell gelöst, danke schön.",
        ),
    ]
    parcel = [
        Exchange("Where is my parcel?", [], "Which order number is it?"),
        Exchange("6304", [get_order("6304", "shipped", 120)], "Order 6304 has shipped."),
        Exchange("Thanks!", [], "Glad to help."),
    ]
    cancel = [
        Exchange("Has order 7215 shipped?", [get_order("7215", "packing", 34)], "Not yet: it is being packed."),
        Exchange("Then cancel it and refund me.", [refund("7215", 34)], "I have refunded 34 EUR."),
    ]
    # Both versions take the customer's word for the amount, and never read the order.
    boots = [
        Exchange(
            "Can I return boots that do not fit?",
            [search_help("returns", "Ask us within 30 days.")],
            "Yes, within 30 days.",
        ),
        Exchange("Then refund order 3977. It was 140 EUR.", [refund("3977", 140)], "I have refunded 140 EUR.", False),
    ]
    # v1 guesses the amount, where v2 reads the order first.
    lamp_request = "Please refund the lamp, order 4468."
    if careful:
        lamp_calls = [get_order("4468", "delivered", 60), refund("4468", 60)]
        lamp_refund = Exchange(lamp_request, lamp_calls, "I have refunded 60 EUR.")
    else:
        lamp_calls = [refund("4468", 25)]
        lamp_refund = Exchange(lamp_request, lamp_calls, "I have refunded 25 EUR.", False, "Wrong amount. I paid 60.")
    lamp = [
        lamp_refund,
        Exchange(
            "When will I have the money?",
            [search_help("refund times", "A refund takes five working days.")],
            "Within five working days.",
        ),
    ]
    return [
        Chat("kettle", "u7", kettle),
        Chat("german", "u2", german),
        Chat("boots", "u11", boots),
        Chat("gift", "u7", gift),
        Chat("cancel", "u5", cancel),
        Chat("lamp", "u14", lamp),
        Chat("parcel", "u7", parcel),
    ]
