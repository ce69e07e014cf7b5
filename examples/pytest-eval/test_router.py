"""An eval of a ticket router. One wrong answer fails no test: the pipeline decides how many are too many."""

from collections.abc import Callable

import pytest
from evpipe.pytest_plugin import RecordEvent, RecordScore

KEYWORDS = {"refund": "billing", "invoice": "billing", "parcel": "shipping", "password": "accounts"}

TOPICS = [("refund", "billing"), ("invoice", "billing"), ("parcel", "shipping"), ("password", "accounts")]
TICKETS = [
    pytest.param(f"Order {order}: where is my {topic}?", team, id=f"{topic}-{order}")
    for topic, team in TOPICS
    for order in range(10)
]


def route(ticket: str, call_tool: Callable[[str], None]) -> str:
    """Stand in for the model."""
    call_tool("lookup")
    call_tool("assign")
    return next((team for word, team in KEYWORDS.items() if word in ticket), "general")


@pytest.mark.parametrize(("ticket", "team"), TICKETS)
def test_routing(ticket: str, team: str, record_score: RecordScore, record_event: RecordEvent) -> None:
    answer = route(ticket, lambda tool: record_event("tool_called", {"tool": tool}))
    record_score("correct", answer == team)
