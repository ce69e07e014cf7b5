"""Records what agentevals says of seeded random trajectories, in agentevals.jsonl.

pip install agentevals==0.0.9 && python regenerate.py
"""

import itertools
import json
import random
from pathlib import Path
from typing import Any

from agentevals.trajectory.match import create_trajectory_match_evaluator

Call = dict[str, Any]
Steps = list[list[Call]]

VALUES = [2, 2.0, 3, "2", None, [2, 3], [3, 2], {"k": 2}, {"k": 2, "j": 3}]


def random_call(rng: random.Random) -> Call:
    keys = [key for key in "xy" if rng.random() < 0.4]
    return {"tool": rng.choice("aab"), "args": {key: rng.choice(VALUES) for key in keys}}


def changed(rng: random.Random, calls: list[Call]) -> list[Call]:
    """Returns the calls after up to two changes, so that both answers are common."""
    calls = list(calls)
    for _ in range(rng.randrange(3)):
        at, change = rng.randrange(len(calls) + 1), rng.randrange(4)
        if change == 0:
            rng.shuffle(calls)
        elif change == 1 or at == len(calls):
            calls.insert(at, random_call(rng))
        elif change == 2:
            del calls[at]
        else:
            calls[at] = calls[at] | {"args": calls[at]["args"] | {rng.choice("xy"): rng.choice(VALUES)}}
    return calls


def in_steps(rng: random.Random, calls: list[Call]) -> Steps:
    steps: Steps = []
    for call in calls:
        if not steps or rng.random() < 0.7:
            steps.append([])
        steps[-1].append(call)
    return steps


def messages(steps: Steps) -> list[dict[str, Any]]:
    chat: list[dict[str, Any]] = [{"role": "user", "content": "Help."}]
    for step in steps:
        functions = [{"name": call["tool"], "arguments": json.dumps(call["args"])} for call in step]
        chat.append({"role": "assistant", "tool_calls": [{"type": "function", "function": f} for f in functions]})
        chat += [{"role": "tool", "content": "Done."} for _ in step]
    return [*chat, {"role": "assistant", "content": "Done."}]


def answers(actual: Steps, expected: Steps) -> dict[str, bool]:
    def ask(match: Any, arguments: Any, reference: Steps, overrides: Any = None) -> bool:
        evaluate = create_trajectory_match_evaluator(
            trajectory_match_mode=match, tool_args_match_mode=arguments, tool_args_match_overrides=overrides
        )
        return bool(evaluate(outputs=messages(actual), reference_outputs=messages(reference))["score"])

    found = {}
    for match in ["strict", "unordered", "subset", "superset"]:
        found[f"{match} exact"] = ask(match, "exact", expected)
        found[f"{match} ignore"] = ask(match, "ignore", expected)
        found[f"{match} exact a=ignore"] = ask(match, "exact", expected, {"a": "ignore"})
    # agentevals pairs greedily. Some order of the reference leads it to a pairing if there is one.
    within_steps = itertools.product(*map(itertools.permutations, expected))
    found["strict partial"] = any(ask("strict", "superset", list(map(list, order))) for order in within_steps)
    orders = [[[call] for call in order] for order in itertools.permutations(itertools.chain(*expected))]
    found["superset partial"] = any(ask("superset", "superset", order) for order in orders)
    # For a subset it gives its matcher the two calls the other way round.
    found["subset partial"] = any(ask("subset", "subset", order) for order in orders)
    return found


def main() -> None:
    rng = random.Random(1)
    with (Path(__file__).parent / "agentevals.jsonl").open("w", encoding="utf-8") as out:
        for _ in range(200):
            calls, layout = [random_call(rng) for _ in range(rng.randrange(5))], rng.random()
            expected = in_steps(random.Random(layout), calls)
            actual = in_steps(random.Random(layout) if rng.random() < 0.8 else rng, changed(rng, calls))
            found = answers(actual, expected)
            if out.tell() == 0:
                print(json.dumps(list(found)), file=out)
            bits = "".join(str(int(answer)) for answer in found.values())
            print(
                json.dumps({"actual": actual, "expected": expected, "answers": bits}, separators=(",", ":")), file=out
            )


if __name__ == "__main__":
    main()
