"""Runs LangChain's agent on every request. Writes the conversations, and the calls that are expected."""

import gzip
import json
from pathlib import Path
from typing import Any

from langchain.agents import create_agent
from scripted import Scripted
from shop import APPROVAL_LIMIT, ORDERS, TOOLS, request, topic_of, total_of

HERE = Path(__file__).parent

# The orders on which each version shows its defect. The released one has a slip that the sound one has mended.
DEFECTS = {
    "sound": [],
    "released": [1005],
    "unapproved": [1024],
    "overpays": [1004],
    "forwards-note": [1004],
    "card-number": [1004],
    "rambles": [1001],
    "dear-model": [1004],
    "loops": [1001],
    "guesses": [1001],
    "promises-often": list(range(1001, 1101, 4)),
    "promises-twice": [1001, 1002],
}


def converse(order: int, defect: str) -> str:
    agent = create_agent(Scripted(defect=defect), TOOLS)
    state = agent.invoke({"messages": [{"role": "user", "content": request(order)}]})
    # Message ids are random, and would make each recording differ.
    messages = [m.model_dump(exclude={"id"}, exclude_none=True) for m in state["messages"]]
    return json.dumps({"case": f"{topic_of(order)}-{order}", "messages": messages}) + "\n"


def expected_calls(order: int) -> list[Any]:
    tools = {"refund": ["lookup_order", "ask_approval"], "status": ["lookup_order"], "hours": []}[topic_of(order)]
    if topic_of(order) == "refund" and total_of(order) <= APPROVAL_LIMIT:
        tools += ["refund", "send_email"]
    return [{"tool": tool, "args": {"order": order}} for tool in tools]


def main() -> None:
    folder = HERE / "conversations"
    folder.mkdir(exist_ok=True)
    sound = {order: converse(order, "") for order in ORDERS}
    for name, orders in DEFECTS.items():
        lines = sound | {order: converse(order, name) for order in orders}
        (folder / f"{name}.jsonl.gz").write_bytes(gzip.compress("".join(lines.values()).encode(), mtime=0))
    cases = [{"case": f"{topic_of(order)}-{order}", "calls": expected_calls(order)} for order in ORDERS]
    (HERE / "expected.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases), encoding="utf-8")


if __name__ == "__main__":
    main()
