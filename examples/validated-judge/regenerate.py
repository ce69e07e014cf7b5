"""Rebuild verdicts.csv, with no model and no network.

The replies are made from a few wordings. Each wording is model-labelled as
right or wrong, and fill.py gives those labels in place of people's.
"""

import csv
import random
from pathlib import Path

CASES = 1000

# A reply about an order that has shipped, and how often it is given.
WORDINGS = {
    "Order {} has shipped.": 60,
    "We shipped order {} this morning.": 25,
    "Order {} is on its way.": 3,
    "I cannot find order {}.": 6,
    "Order {} is still being packed.": 5,
    "Order {} has not shipped.": 1,
}


def judge(reply: str) -> bool:
    """Stand in for an LLM judge, which errs both ways."""
    return "shipped" in reply


def main() -> None:
    """Answer every question, and judge each reply."""
    chance = random.Random(1)
    rows = [["case", "question", "answer", "judge"]]
    for order in range(1000, 1000 + CASES):
        (wording,) = chance.choices(list(WORDINGS), list(WORDINGS.values()))
        reply = wording.format(order)
        verdict = "pass" if judge(reply) else "fail"
        rows.append([f"order-{order}", f"Where is order {order}?", reply, verdict])
    path = Path(__file__).resolve().parent / "verdicts.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    main()
