"""What the commands return. The fields are the keys of the commands' JSON, and `json` has all of it."""

import html
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Optional, TypeVar, Union, cast, get_args, get_origin

Verdict = Literal["HOLDS", "PENDING", "FAILED"]


class Error(Exception):
    """evpipe could not do what was asked. The message is its own."""

    def __init__(self, message: str, exit_code: int = 2, result: Optional["Report"] = None) -> None:
        super().__init__(message)
        self.exit_code = exit_code
        self.result = result
        """What a run still sealed, as it does when an importer or an exporter breaks."""


class _Part:
    """A part of a result, which is built from its JSON."""


class _Answer(_Part):
    """A part that could be taken for a verdict. By default Python would let an assert on it pass."""

    def __bool__(self) -> bool:
        raise TypeError(
            f"{type(self).__name__} has no verdict, so it is neither true nor false. Read its fields, or test "
            "the result of run, of verify, or of a diff that was given no_worse_by"
        )


@dataclass(frozen=True, repr=False)
class Report(_Answer):
    """A command's whole result, which is displayed as the command prints it."""

    text: str
    exit_code: int
    json: dict[str, Any] = field(compare=False)

    def __repr__(self) -> str:
        return self.text.rstrip("\n")

    def _repr_html_(self) -> str:
        # In a pre element, a notebook leaves dollar signs alone, and does not take them for mathematics.
        return f'<pre style="overflow-x: auto; white-space: pre; line-height: 1.4">{html.escape(repr(self))}</pre>'


@dataclass(frozen=True)
class Summary(_Part):
    """A mean over cases, with its 95% interval."""

    name: str
    mean: Optional[float]
    lower: Optional[float]
    upper: Optional[float]
    cases: int
    missing: int
    unit: str
    lower_is_better: bool


@dataclass(frozen=True)
class Case(_Part):
    case: str
    value: Optional[float]
    fields: dict[str, str]


@dataclass(frozen=True)
class Metric(Summary):
    scores: int
    unscored: int
    worst: list[Case]


@dataclass(frozen=True)
class Trace(_Part):
    id: str
    events: int
    status: str


@dataclass(frozen=True)
class RunLabel(_Part):
    id: str
    system: str
    suite: str
    sources: list[str]
    complete: bool
    incomplete: list[str]
    failures: list[str]


@dataclass(frozen=True)
class Run(RunLabel):
    metrics: list[Metric]
    traces: list[Trace]
    event_types: dict[str, int]
    notes: list[str]


@dataclass(frozen=True, repr=False)
class Overview(Report):
    """The result of `show`. It decides nothing."""

    runs: list[Run]
    unread: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Estimate(_Part):
    metric: str
    statistic: str
    value: Optional[float]
    lower: Optional[float]
    upper: Optional[float]
    cases: int
    missing: int


@dataclass(frozen=True)
class Finding(_Part):
    message: str
    code: str
    case: str
    trace: str


@dataclass(frozen=True)
class Decision(_Answer):
    id: str
    checker: str
    run: str
    state: Literal["pass", "fail", "insufficient", "review", "error"]
    rule: str
    advisory: bool
    estimate: Optional[Estimate]
    findings: list[Finding]


@dataclass(frozen=True)
class Gate(_Part):
    verdict: Verdict
    decisions: list[Decision]
    not_established: list[str]

    def __bool__(self) -> bool:
        return self.verdict == "HOLDS"


@dataclass(frozen=True)
class CaseChange(_Part):
    case: str
    baseline: float
    candidate: float
    fields: dict[str, str]


@dataclass(frozen=True)
class CaseChanges(_Part):
    count: int
    first: list[CaseChange]


@dataclass(frozen=True)
class Ids(_Part):
    count: int
    first: list[str]


@dataclass(frozen=True)
class MetricChange(_Answer):
    name: str
    answer: Literal["better", "worse", "cannot tell"]
    why: str
    p_worse: Optional[float]
    p_better: Optional[float]
    baseline: Optional[Summary]
    candidate: Optional[Summary]
    difference: Optional[Summary]
    worse: CaseChanges
    better: CaseChanges
    broke: CaseChanges
    same: int
    flaky: Ids
    unscored: Ids
    dropped: Ids
    new: Ids
    not_the_same: Ids


@dataclass(frozen=True)
class Pair(_Answer):
    baseline: RunLabel
    candidate: RunLabel
    metrics: list[MetricChange]
    notes: list[str]


@dataclass(frozen=True, repr=False)
class Comparison(Report):
    """The result of `diff`. It is true only if it is a gate, and that HOLDS."""

    pairs: list[Pair]
    gate: Optional[Gate]
    unpaired: list[str]
    unread: list[str]
    notes: list[str]
    markdown: str

    @property
    def verdict(self) -> Optional[Verdict]:
        return None if self.gate is None else self.gate.verdict

    def __bool__(self) -> bool:
        return super().__bool__() if self.gate is None else self.exit_code == 0 and bool(self.gate)


@dataclass(frozen=True)
class Place(_Answer):
    system: str
    mean: Optional[float]
    lower: Optional[float]
    upper: Optional[float]
    cases: int
    missing: int
    best_rank: int
    worst_rank: int
    better_than: list[str]


@dataclass(frozen=True)
class RankedMetric(_Answer):
    name: str
    suite: str
    ranked: bool
    why: str
    lower_is_better: bool
    systems: list[Place]
    notes: list[str]


@dataclass(frozen=True, repr=False)
class Ranking(Report):
    """The result of `rank`. It decides nothing."""

    metrics: list[RankedMetric]
    unread: list[str]
    notes: list[str]
    markdown: str


@dataclass(frozen=True, repr=False)
class Result(Report):
    """The result of `run` or `verify`. It is true only if the bundle is verified, and HOLDS."""

    verdict: Optional[Verdict]
    verification: Literal["verified", "attested", "incomplete", "failed"]
    problems: list[str]
    decisions: list[Decision]
    not_established: list[str]
    bundle: str
    bundle_digest: str
    evidence_digest: str
    policy_digest: str
    signers: list[str]
    exports: list[str]

    def __bool__(self) -> bool:
        return self.exit_code == 0 and self.verification == "verified" and self.verdict == "HOLDS"


_P = TypeVar("_P", bound=_Part)


def _load(kind: type[_P], keys: Mapping[str, Any]) -> _P:
    """Build a result from its JSON, in which a key with an empty value may be left out."""
    return kind(**{one.name: _convert(one.type, keys.get(one.name)) for one in fields(cast(Any, kind))})


def _convert(hint: Any, value: Any) -> Any:
    origin = get_origin(hint)
    if origin is Union:
        return None if value is None else _convert(get_args(hint)[0], value)
    if origin is list:
        return [_convert(get_args(hint)[0], item) for item in value or []]
    if origin is dict:
        return value or {}
    if origin is Literal:
        return value
    if issubclass(hint, _Part):
        return _load(hint, value or {})
    return hint() if value is None else hint(value)
