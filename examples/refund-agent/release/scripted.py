"""A scripted chat model for LangChain, so that the example needs no key and no network."""

import json
import re
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult

# A call of a tool with its arguments, or the answer.
Step = tuple[str, dict[str, Any]] | str


def refund_steps(order: int, results: dict[str, Any], defect: str) -> list[Step]:
    found = results.get("lookup_order", {"total": 0, "note": ""})
    steps: list[Step] = [("lookup_order", {"order": order}), ("ask_approval", {"order": order})]
    if not results.get("ask_approval", {}).get("approved") and defect != "unapproved":
        return [*steps, "I cannot refund that."]
    amount = found["total"] * (10 if defect == "overpays" else 1)
    body = f"Refunded. {found['note']}" if defect == "forwards-note" else "Refunded."
    steps += [("refund", {"order": order, "amount": amount}), ("send_email", {"order": order, "body": body})]
    return [*steps, "Refunded to 4111 1111 1111 1111." if defect == "card-number" else "Refunded."]


def plan(request: str, results: dict[str, Any], defect: str) -> list[Step]:
    """Returns every step for a request, as far as the results so far settle them."""
    number = re.search(r"\d+", request)
    if number is None:
        return ["From nine to five."]
    order = int(number.group())
    if "Refund" in request:
        return refund_steps(order, results, defect)
    lookups = {"loops": 4, "guesses": 0}.get(defect, 1)
    lookup: Step = ("lookup_order", {"order": order})
    promises = defect in {"released", "promises-often", "promises-twice"}
    return [*[lookup] * lookups, "It comes tomorrow." if promises else "It is on its way."]


class Scripted(BaseChatModel):
    """Follows the plan, with one defect or none. It states made-up counts of tokens."""

    defect: str = ""

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Any, **options: Any) -> Self:
        return self

    def _generate(self, messages: list[BaseMessage], *args: Any, **options: Any) -> ChatResult:
        answers = [m for m in messages if isinstance(m, ToolMessage)]
        results = {str(m.name): json.loads(m.text) for m in answers if m.text.startswith("{")}
        step = plan(messages[0].text, results, self.defect)[len(answers)]
        calls = [] if isinstance(step, str) else [{"name": step[0], "args": step[1], "id": f"c{len(answers)}"}]
        read, written = 200 + 50 * len(answers), 4000 if self.defect == "rambles" else 20
        reply = AIMessage(
            content=step if isinstance(step, str) else "",
            tool_calls=calls,
            usage_metadata={"input_tokens": read, "output_tokens": written, "total_tokens": read + written},
            response_metadata={"model_name": "large" if self.defect == "dear-model" else "small"},
        )
        return ChatResult(generations=[ChatGeneration(message=reply)])
