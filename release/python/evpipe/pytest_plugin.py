"""Fixtures that record scores and events, and the option that gates a pytest session on a pipeline."""

from __future__ import annotations  # every session loads this module, also under a pytest that lacks these types

import os
from collections.abc import Generator, Mapping
from pathlib import Path
from typing import Any, SupportsFloat

import pytest

from . import _tables

_RECORDS = "_evpipe_records"


class RecordScore:
    """The type of the fixture `record_score`."""

    def __init__(self, records: list[tuple[str, str]]) -> None:
        self._records = records

    def __call__(self, metric: str, value: SupportsFloat | None, /, **tags: object) -> None:
        """Record a number, True or False, or None for a case that could not be graded."""
        score = _tables.plain(value)
        if not isinstance(metric, str) or not metric or not isinstance(score, (int, float, type(None))):
            raise TypeError("record_score takes a metric's name, and then a number, True, False or None")
        if taken := {"case", "metric", "value"} & tags.keys():
            raise TypeError(f"a tag cannot be named {min(taken)}; each test is a case, so parametrize it for more")
        self._records.append(("record_score", _tables.encode({"metric": metric, "value": score, **tags})))


class RecordEvent:
    """The type of the fixture `record_event`."""

    def __init__(self, records: list[tuple[str, str]]) -> None:
        self._records = records

    def __call__(self, kind: str, payload: Mapping[str, object] | None = None, /) -> None:
        """Record an event, such as tool_called, with its payload as that is now."""
        if not isinstance(kind, str) or not kind or not isinstance(payload, (Mapping, type(None))):
            raise TypeError("record_event takes an event's type, and then its payload as a dict")
        self._records.append(("record_event", _tables.encode({"type": kind, "payload": payload or {}})))


@pytest.fixture
def record_score(request: pytest.FixtureRequest) -> RecordScore:
    """Record this test's scores for evpipe, as in record_score("correct", answer == expected)."""
    return RecordScore(_begin(request, "record_score"))


@pytest.fixture
def record_event(request: pytest.FixtureRequest) -> RecordEvent:
    """Record this test's trace for evpipe, as in record_event("tool_called", {"tool": "refund"})."""
    return RecordEvent(_begin(request, "record_event"))


def _begin(request: pytest.FixtureRequest, fixture: str) -> list[tuple[str, str]]:
    records: list[tuple[str, str]] = vars(request.node).setdefault(_RECORDS, [])
    records.append((fixture, ""))  # a test may ask for the fixture only as it runs
    return records


class _Sender:
    """Puts a test's records on its reports, which is how they get from an xdist worker to the main process."""

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report = (yield).get_result()
        records = getattr(item, _RECORDS, [])
        report.evpipe_records = records[:]
        del records[: len(report.evpipe_records)]


def pytest_addoption(parser: pytest.Parser) -> None:
    about = "fail the session unless this evpipe pipeline HOLDS on what the tests record"
    group = parser.getgroup("evpipe")
    group.addoption("--evpipe", metavar="PIPELINE", dest="evpipe_pipeline", help=about)
    group.addoption("--no-evpipe", action="store_true", help="run the tests without that gate")
    parser.addini("evpipe_pipeline", about)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    given, configured = config.getoption("evpipe_pipeline"), config.getini("evpipe_pipeline")
    if given == "":  # as from a shell variable that is not set
        raise pytest.UsageError("--evpipe needs the path of a pipeline")
    listings = ("no_evpipe", "help", "collectonly", "showfixtures", "show_fixtures_per_test", "cacheshow", "markers")
    if any(config.getoption(name, None) for name in listings):
        return
    # The command importer sets both. Its own pipeline is then the gate, and a second one might start pytest again.
    out_dir = os.environ.get("EVPIPE_OUT_DIR") if os.environ.get("EVPIPE_ROUND") else None
    is_supported = hasattr(pytest, "Config")
    if not (given or configured or (out_dir and is_supported)):
        return
    if not is_supported:
        raise pytest.UsageError("evpipe's gate needs pytest 7 or later; upgrade pytest")
    from . import _session  # a session that did not ask does not pay for it

    config.pluginmanager.register(_Sender())
    if hasattr(config, "workerinput"):
        config.pluginmanager.register(_session.Roll(config))
    elif out_dir:
        config.pluginmanager.register(_session.Recording(config, Path(out_dir)))
    else:
        home = config.invocation_params.dir if given or config.inipath is None else config.inipath.parent
        pipeline = home / (given or configured)
        if not pipeline.is_file():
            raise pytest.UsageError(f"evpipe's pipeline {pipeline} is not there")
        # An --evpipe in addopts is configuration too, and says nothing of the paths that were typed this time.
        is_typed = any(str(argument).split("=")[0] == "--evpipe" for argument in config.invocation_params.args)
        config.pluginmanager.register(_session.Gate(config, pipeline, is_for_whole_suite=not is_typed))
