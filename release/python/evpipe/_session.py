"""Follows a pytest session, writes what its tests recorded, and holds that to a pipeline."""

import fnmatch
import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Optional

import pytest

from ._commands import Call
from .results import Error, Result

_FIXTURES = ("record_score", "record_event", "record_property")
_VARIABLE = "pytest"
_COLLECTING = ("testpaths", "norecursedirs", "python_files", "python_classes", "python_functions")


def _fixtures(item: pytest.Item) -> list[str]:
    return [name for name in _FIXTURES if name in getattr(item, "fixturenames", ())]


class Roll:
    """Lists the tests that were collected, with the fixtures that each records through. xdist's workers run it too."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.selected: dict[str, list[str]] = {}
        self.deselected: dict[str, list[str]] = {}

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self.deselected[item.nodeid] = _fixtures(item)  # not every plugin that drops a test says so

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        for item in session.items:
            self.selected[item.nodeid] = _fixtures(item)
            self.deselected.pop(item.nodeid, None)
            self.deselected.pop(self.without_group(item.nodeid), None)
        if hasattr(self.config, "workeroutput"):
            self.config.workeroutput["evpipe"] = [self.selected, self.deselected]

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: object) -> None:
        selected, deselected = getattr(node, "workeroutput", {}).get("evpipe", ({}, {}))
        self.selected.update(selected)
        self.deselected.update(deselected)

    @staticmethod
    def without_group(test: str) -> str:
        """Take off the group that xdist's loadgroup adds to an id."""
        head, at, group = test.rpartition("@")
        return head if at and "]" not in group and "::" not in group else test


@dataclass
class _Try:
    """One execution of a test. A rerun is another, and all of them count: the last alone would be a best of several."""

    records: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    called: bool = False
    skipped: bool = False
    broke: bool = False
    ended: bool = False

    @property
    def passed(self) -> bool:
        return self.called and not self.skipped and not self.broke


class Recording(Roll):
    """Writes a session's records into a folder, unless the session was only a part of its suite."""

    def __init__(self, config: pytest.Config, folder: Path) -> None:
        super().__init__(config)
        self.folder = folder
        self.tries: dict[str, list[_Try]] = {}
        self.running: dict[tuple[str, object], _Try] = {}
        self.uncollected: list[str] = []
        self.caseless: set[str] = set()
        self.reads_outcomes = False
        self.holds = True
        self.said = ""

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.uncollected.append(report.nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        key = report.nodeid, getattr(report, "node", None)
        if report.when == "setup" or key not in self.running:
            self.running[key] = _Try()
            self.tries.setdefault(report.nodeid, []).append(self.running[key])
        one, is_expected = self.running[key], hasattr(report, "wasxfail")
        for fixture, text in getattr(report, "evpipe_records", ()):
            one.records.setdefault(fixture, []).extend([json.loads(text)] if text else [])
        if report.skipped and "got empty parameter set" in f"{report.longrepr} {getattr(report, 'wasxfail', '')}":
            self.caseless.add(report.nodeid)
        one.called |= report.when == "call"
        one.skipped |= report.skipped and not is_expected
        one.broke |= not report.passed
        one.ended = report.when == "teardown" and (one.called or one.broke) or one.broke

    def gap(self) -> Optional[str]:
        """Say how the session falls short of its suite."""
        if any(self.config.getoption(name, None) for name in ("lf", "stepwise", "stepwise_skip", "stepwise_reset")):
            return "--lf and --stepwise leave out the tests that passed before"
        if any("::" in argument for argument in self.config.args):
            return "single tests were named"
        if self.uncollected:
            return (
                f"{self.uncollected[0]} failed or was skipped before its tests could be listed. "
                "If it is no part of the gate, skip it with a mark, or leave it out with collect_ignore"
            )
        if not self.selected:
            return "no test was run"
        # If no test records, what the gate reads is which tests passed.
        all_count = self.reads_outcomes or not any(self.selected.values())
        if left_out := [test for test, fixtures in self.deselected.items() if fixtures or all_count]:
            return f"{_some(left_out)} deselected"
        # pytest lists such a test once, so cases that failed to load would weigh as one missing score.
        if caseless := [test for test in sorted(self.caseless) if self.selected.get(test) or all_count]:
            return f"{_some(caseless)} parametrized with no cases. If that is meant, skip it with a skipif mark"
        if unrun := [test for test in self.selected if test not in self.tries or not self.tries[test][-1].ended]:
            return f"{_some(unrun)} not run to the end"
        return None

    def using(self, fixture: str) -> Iterator[tuple[str, list[_Try]]]:
        for test, tries in sorted(self.tries.items()):
            if fixture in self.selected.get(test, ()) or any(fixture in one.records for one in tries):
                yield self.without_group(test), tries

    def scores(self) -> Iterator[dict[str, Any]]:
        tests = [(test, one) for test, tries in self.using("record_score") for one in tries]
        metrics = sorted({row["metric"] for _, one in tests for row in one.records.get("record_score", ())})
        for test, one in tests:
            rows = one.records.get("record_score", [])
            # Only a test that ran to its end can show, under sparse = true, that a metric does not apply to it.
            recorded = set() if one.skipped else {row["metric"] for row in rows}
            lacking = [] if one.passed and rows else [metric for metric in metrics if metric not in recorded]
            for row in rows + [{**(rows[0] if rows else {}), "metric": name, "value": None} for name in lacking]:
                yield {"case": test, **row}

    def events(self) -> Iterator[dict[str, Any]]:
        started, finished = {"type": "run_started", "payload": {}}, {"type": "run_finished", "payload": {}}
        for test, tries in self.using("record_event"):
            for number, one in enumerate(tries, 1):
                events = one.records.get("record_event", [])
                # A run that starts and never finishes is how a trace says that it is not whole.
                for event in (events or [started, finished]) if one.passed else [*events, started]:
                    yield {"trace": test if number == 1 else f"{test}#{number}", **event}

    def write(self) -> None:
        for name, rows in ("scores.jsonl", self.scores()), ("events.jsonl", self.events()):
            if lines := [json.dumps(row) + "\n" for row in rows]:
                (self.folder / name).write_text("".join(lines), encoding="ascii")

    def conclude(self, gap: Optional[str]) -> None:
        if not any(True for fixture in _FIXTURES[:2] for _ in self.using(fixture)):
            return  # these tests give the command importer its evidence in another way
        if gap is None:
            self.write()
        else:
            self.holds, self.said = False, f"Nothing was recorded, as the session is not whole: {gap}."

    @pytest.hookimpl(trylast=True)  # after the JUnit report is written
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self.conclude(self.gap())
        if not self.holds and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.said:
            title = "evpipe" if self.holds else "evpipe fails this session"
            terminalreporter.section(title, green=self.holds, red=not self.holds)
            terminalreporter.line(self.said)


class Gate(Recording):
    """Records into a folder of this session's own, so that no earlier session's files can pass, and runs a pipeline."""

    def __init__(self, config: pytest.Config, pipeline: Path, is_for_whole_suite: bool) -> None:
        self.call = Call("run", pipeline=pipeline)
        config.add_cleanup(self.call.__exit__)
        super().__init__(config, Path(self.call.folder()))
        self.call.add(file=pipeline, var={_VARIABLE: self.folder})
        self.is_for_whole_suite = is_for_whole_suite
        self.report = Path(self.folder, "junit.xml")
        self.users_report: Optional[Path] = None
        text = pipeline.read_text(encoding="utf-8", errors="replace")
        self.reads_outcomes = "junit.xml" in text and re.search(r'\bmetric\s*=\s*"pass"', text) is not None
        if chosen := config.getoption("xmlpath", None):
            self.users_report = Path(os.path.expanduser(os.path.expandvars(chosen))).absolute()
        elif "junit.xml" in text:
            config.option.xmlpath = str(self.report)

    def gap(self) -> Optional[str]:
        gap = super().gap()
        if gap or not self.is_for_whole_suite:
            return gap
        here, root = self.config.invocation_params.dir, self.config.rootpath
        typed = [*map(str, self.config.invocation_params.args), *shlex.split(os.environ.get("PYTEST_ADDOPTS", ""))]
        if any(argument.startswith("--ignore") for argument in typed):
            return "--ignore leaves out a part of it"
        for override in self.config.getoption("override_ini", None) or ():
            if (setting := override.partition("=")[0]) in _COLLECTING and any(override in one for one in typed):
                return f"-o {setting} changes which tests it has"
        given = [(here / argument).resolve() for argument in self.config.args]
        suite = [path for pattern in self.config.getini("testpaths") for path in root.glob(pattern) if pattern != "."]
        for top in suite or [root]:
            if file := next(self.test_files_outside(top.resolve(), given), None):
                return (
                    f"{os.path.relpath(file, here)} was left out. The setting testpaths says which tests the suite has"
                )
        return None

    def test_files_outside(self, path: Path, given: Sequence[Path]) -> Iterator[Path]:
        def matches(entry: Path, setting: str) -> bool:
            patterns = self.config.getini(setting)
            return any(fnmatch.fnmatch(entry.name, pattern) or entry.match(pattern) for pattern in patterns)

        if any(path.is_relative_to(one) for one in given):
            return
        if not path.is_dir():
            yield from [path] if path.suffix == ".py" and matches(path, "python_files") else []
        elif not path.is_symlink() and not (path / "pyvenv.cfg").exists() and not (path / "conda-meta").exists():
            for entry in sorted(path.iterdir()):
                if not (entry.is_dir() and matches(entry, "norecursedirs")):
                    yield from self.test_files_outside(entry, given)

    def conclude(self, gap: Optional[str]) -> None:
        self.holds = False
        if gap is not None:
            self.report.unlink(missing_ok=True)
        else:
            self.write()
            if self.users_report is not None:
                shutil.copyfile(self.users_report, self.report)
        try:
            # With no evidence it still runs, so that the last session's exports and `latest` do not outlive it.
            result = self.call.result(Result)
            self.holds, self.said = bool(result) and gap is None, str(result)
        except Error as error:
            self.said = str(error)
            if f'--var sets "{_VARIABLE}"' in self.said:
                self.said = (
                    f'The pipeline does not read this session. Add `variable "{_VARIABLE}" {{}}` to it, and give an '
                    f'importer `path = "${{var.{_VARIABLE}}}/scores.jsonl"`, or events.jsonl or junit.xml.'
                )
        if gap is not None:
            self.said = (
                f"The gate needs the whole suite, and {gap}.\nTo run some tests without the gate, add --no-evpipe."
            )


def _some(tests: Sequence[str]) -> str:
    return f"{tests[0]} was" if len(tests) == 1 else f"{tests[0]} and {len(tests) - 1} more were"
