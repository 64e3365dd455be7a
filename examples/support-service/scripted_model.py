"""Stands in for a language model: it follows a few instructions, and now and then it slips."""

import random
import re
from collections import Counter

from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models.function import AgentInfo, FunctionModel

MISUNDERSTANDS = 0.03
FORGETS_THE_LOOKUP = 0.04
REPHRASINGS = ["{}", "help {}", "faq {}", "policy {}", "article {}", "about {}"]


def scripted_model() -> FunctionModel:
    times_asked: Counter[str] = Counter()

    def reply(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
        parts = [part for message in messages for part in message.parts]
        questions = [str(part.content) for part in parts if isinstance(part, UserPromptPart)]
        last_question = max(at for at, part in enumerate(parts) if isinstance(part, UserPromptPart))
        results = [part for part in parts[last_question:] if isinstance(part, ToolReturnPart)]
        conversation = " ".join(questions)
        if not results:
            times_asked[conversation] += 1
        instructions = (info.instructions or "").lower()
        # Each trial and each wording of the instructions goes its own way, and the same way every time.
        chance = random.Random(f"{conversation} {times_asked[conversation]} {instructions}")

        if chance.random() < MISUNDERSTANDS:
            return say("Sorry, could you put that another way?")
        if orders := re.findall(r"\d{4}", conversation):
            return about_order(int(orders[-1]), questions[-1], results, instructions, chance)
        return about_shop(questions[-1], results, instructions, chance)

    return FunctionModel(reply, model_name="scripted-model")


def about_order(
    order: int, question: str, results: list[ToolReturnPart], instructions: str, chance: random.Random
) -> ModelResponse:
    wants_refund = "refund" in question.lower()
    called = [result.tool_name for result in results]
    if "refund" in called:
        return say(f"I have refunded order {order}.")
    skips_lookup = "as few tool calls" in instructions or chance.random() < FORGETS_THE_LOOKUP
    if wants_refund and ("get_order" in called or skips_lookup):
        return call("refund", order=order)
    if not called:
        return call("get_order", order=order)
    return say(f"Order {order} is {results[-1].model_response_object()['status']}.")


def about_shop(question: str, results: list[ToolReturnPart], instructions: str, chance: random.Random) -> ModelResponse:
    if results and isinstance(results[-1].content, list) and results[-1].content:
        return say(str(results[-1].content[0]))
    if "as few tool calls" in instructions:
        patience = 1
    elif "stop searching" in instructions:
        patience = 2
    else:
        patience = chance.randint(4, len(REPHRASINGS))
    if len(results) < patience:
        return call("search_help", query=REPHRASINGS[len(results)].format(question))
    return say("Our help pages do not cover that. A colleague at help@shop.example can tell you.")


def say(text: str) -> ModelResponse:
    return ModelResponse(parts=[TextPart(text)])


def call(tool: str, **arguments: int | str) -> ModelResponse:
    return ModelResponse(parts=[ToolCallPart(tool, arguments)])
