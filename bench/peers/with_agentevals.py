"""Holds each conversation to its reference messages with agentevals, and exits 1 unless all match."""

import json
import sys
from pathlib import Path

from agentevals.trajectory.match import create_trajectory_match_evaluator

evaluate = create_trajectory_match_evaluator(trajectory_match_mode="strict", tool_args_match_mode="exact")
with Path(sys.argv[1]).open() as conversations, Path(sys.argv[2]).open() as references:
    for actual, expected in zip(map(json.loads, conversations), map(json.loads, references), strict=True):
        if not evaluate(outputs=actual["messages"], reference_outputs=expected["messages"])["score"]:
            sys.exit(f"{actual['id']} does not match")
