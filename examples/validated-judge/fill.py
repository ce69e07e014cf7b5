"""Fill in the blank labels of a sheet, as in `python3 fill.py labels.csv`.

This stands in for the people who would read each answer. Every order has
shipped, and the wordings that say otherwise are model-labelled as wrong.
People slip, so `python3 fill.py labels.csv 50` gets every 50th row wrong.
"""

import csv
import sys
from pathlib import Path

WRONG = ("cannot find", "still being packed", "has not shipped")


def main() -> None:
    """Label each row of the sheet that has no label yet."""
    path = Path(sys.argv[1])
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    slips_every = int(sys.argv[2]) if len(sys.argv) > 2 else 0
    for number, row in enumerate(rows, start=1):
        wrong = any(words in row["answer"] for words in WRONG)
        if slips_every and number % slips_every == 0:
            wrong = not wrong
        row["label"] = row["label"] or ("fail" if wrong else "pass")
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    main()
