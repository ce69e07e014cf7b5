"""Did my change make it worse? Each function here calls the evpipe command that came with this package."""

from ._binary import find_binary
from ._commands import diff, rank, run, show, verify
from ._tables import Source
from .results import Comparison, Error, Overview, Ranking, Result

__all__ = [
    "Comparison",
    "Error",
    "Overview",
    "Ranking",
    "Result",
    "Source",
    "diff",
    "find_binary",
    "rank",
    "run",
    "show",
    "verify",
]
