"""The functions, against the installed binary."""

import datetime
import json
import re
import tempfile
from pathlib import Path
from typing import Any, Callable, Optional

import numpy as np
import pandas as pd
import pytest

import evpipe
from evpipe import _tables

ROOT = Path(__file__).parents[3]
PIPELINE = """variable "results" {}
importer "scores" "all" { path = var.results }
checker "threshold" "good" {
  input    = importer.scores.all
  metric   = "correct"
  at_least = 0.8
}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Put temporary files below the working folder, where their paths would show."""
    (tmp_path / "temp").mkdir()
    (tmp_path / "pipeline.hcl").write_text(PIPELINE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))


def rows(right: int, total: int = 100) -> list[dict[str, object]]:
    return [{"id": n, "correct": n < right} for n in range(total)]


def written(table: object) -> list[Any]:
    _tables.write(table, "table.jsonl")
    return [json.loads(line) for line in Path("table.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_docs_run(page: str) -> None:
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    assert "assert" in blocks[0]
    for block in blocks:
        exec(block, {})  # noqa: S102


def test_only_a_verified_holds_is_true() -> None:
    results = [evpipe.run(variables={"results": rows(right)}) for right in (100, 80, 10)]
    assert [(r.verdict, r.exit_code, bool(r)) for r in results] == [
        ("HOLDS", 0, True),
        ("PENDING", 3, False),
        ("FAILED", 1, False),
    ]
    forgiven = evpipe.run(variables={"results": rows(80)}, flags=["--allow-pending"])
    assert (forgiven.exit_code, bool(forgiven), forgiven.bundle_digest) == (0, False, results[1].bundle_digest)
    assert evpipe.verify(results[0].bundle)
    Path("-cut.evp").write_bytes(Path(results[0].bundle).read_bytes()[:-9])
    cut = evpipe.verify("-cut.evp")
    assert (cut.verification, cut.verdict, bool(cut)) == ("failed", None, False)
    worse = evpipe.diff(rows(100), rows(50), no_worse_by=0)
    assert (worse.verdict, bool(worse), bool(worse.gate)) == ("FAILED", False, False)
    for undecided in evpipe.diff(rows(100), rows(50)), evpipe.show(rows(1)), results[2].decisions[0]:
        with pytest.raises(TypeError, match="has no verdict"):
            bool(undecided)


def test_errors_are_the_binarys_and_leave_no_files() -> None:
    bad: list[dict[str, object]] = [*rows(2), {"id": "x", "correct": "so-so"}]
    with pytest.raises(evpipe.Error, match=r'^results.jsonl: line 101: the cell in column "correct"'):
        evpipe.show(bad)
    with pytest.raises(evpipe.Error, match="results.jsonl: line 101") as caught:
        evpipe.run(variables={"results": bad})
    assert isinstance(caught.value.result, evpipe.Result) and not caught.value.result
    with pytest.raises(TypeError, match="row 1 is of type str"):
        evpipe.show(["a.csv"])  # type: ignore[list-item]
    assert not list(Path("temp").iterdir())


def test_display_is_the_terminals_and_escaped() -> None:
    shown = evpipe.show([{"id": "<b>x</b>", "correct": 0}, {"id": "y", "correct": 1}], cases=1)
    assert shown.runs[0].sources == ["results.jsonl"] and "evpipe-" not in json.dumps(shown.json)
    assert "95% interval" in repr(shown) and "<b>x</b>" in str(shown)
    assert "&lt;b&gt;x" in shown._repr_html_() and "<b>" not in shown._repr_html_()


def test_rank_takes_its_names_from_a_mapping() -> None:
    Path("--json").write_text("id,correct,model\n" + "".join(f"{n},0,other\n" for n in range(100)))
    ranking = evpipe.rank({"org/a-4.1": rows(100), "-b": Path("--json"), "c": rows(50)})
    assert [(p.system, p.best_rank) for p in ranking.metrics[0].systems] == [("org/a-4.1", 1), ("c", 2), ("-b", 3)]


def test_flags_and_rows_with_no_id() -> None:
    metric = evpipe.show([{"stars": 2}, {"stars": 5}, {"stars": None}], range={"stars": (1, 5)}).runs[0].metrics[0]
    assert (metric.mean, metric.cases, metric.missing, metric.lower is None) == (3.5, 2, 1, False)
    table = [{"n": "007", "a": 1, "b": 0}, {"n": "7", "a": 0, "b": 0}]
    metrics = evpipe.show(table, settings={"case": "n", "metrics": ["a"]}, range=(0, 2)).runs[0].metrics
    assert [(m.name, m.cases) for m in metrics] == [("a", 2)]


def test_pandas_values_keep_their_meaning() -> None:
    frame = pd.DataFrame(
        {
            "f32": np.array([0.9, np.nan], dtype="float32"),
            "exact": [0.1 + 0.2, np.inf],
            "whole": [7, None],
            "flag": pd.array([True, pd.NA], dtype="boolean"),
            "small": pd.array([0.9, pd.NA], dtype="Float32"),
            "int": pd.array([2**60 + 1, pd.NA], dtype="Int64"),
            "when": pd.to_datetime(["2026-01-02", None]),
            "took": pd.to_timedelta(["1500ms", None]),
            "100%": pd.Categorical(["a,b", None]),
            "scores": [{"f1": np.float32(0.3), "ok": np.True_, "v": np.array([1, np.nan])}, None],
        },
        index=pd.Index(["007", "7"], name="id"),
    )
    first, second = written(frame)
    assert json.dumps(first) == json.dumps(
        {"id": "007", "f32": 0.9, "exact": 0.1 + 0.2, "whole": 7, "flag": True, "small": 0.9, "int": 2**60 + 1}
        | {"when": "2026-01-02T00:00:00", "took": 1.5, "100%": "a,b"}
        | {"scores": {"f1": 0.3, "ok": True, "v": [1.0, None]}}
    )
    assert second == dict.fromkeys(first) | {"id": "7"}
    with pytest.raises(ValueError, match="two columns named 'a'"):
        written(pd.DataFrame([[1, 0]], columns=["a", "a"]))


@pytest.mark.parametrize("index", [None, pd.Index(range(100, 120), name="ticket"), [f"t{n}" for n in range(20)]])
def test_a_sorted_frame_pairs_by_its_index(index: object) -> None:
    frame = pd.DataFrame({"correct": [n % 2 for n in range(20)]}, index=index)
    changes = evpipe.diff(frame, frame.sort_values("correct")).pairs[0].metrics
    assert [(change.name, change.same) for change in changes] == [("correct", 20)]


@pytest.mark.parametrize("name", [None, "ticket"])
@pytest.mark.parametrize("keys", [None, range(10)])
def test_repeats_in_the_index_are_not_more_cases(name: Optional[str], keys: Optional[range]) -> None:
    once = pd.DataFrame({"correct": [n > 0 for n in range(20)]}).rename_axis(name)
    frame = pd.concat([once] * 10, keys=keys)
    calls: list[Callable[[], object]] = [
        lambda: evpipe.show(frame),
        lambda: evpipe.diff(frame, frame, no_worse_by=0.05),
        lambda: evpipe.rank({"a": frame, "b": frame}),
        lambda: evpipe.run(variables={"results": frame}),
    ]
    for call in calls:
        with pytest.raises(evpipe.Error, match="index repeats"):
            call()
    named = frame.rename_axis([*frame.index.names[:-1], name or "case"])
    shown = [
        evpipe.show(named, settings={"case": name} if name else None),
        evpipe.show(frame.assign(question=[f"q{n % 20}" for n in range(200)])),
        evpipe.show(frame.reset_index(drop=True)),
    ]
    assert [one.runs[0].metrics[0].cases for one in shown] == [20, 20, 200]


def test_a_series_and_rarer_values() -> None:
    scores = pd.Series([0.9, 0.9], index=pd.Index([3, 4], name="ticket"), dtype="float32")
    for series, name in (scores, "score"), (scores.astype("category").rename("f1"), "f1"):
        assert [(m.name, m.mean, m.cases) for m in evpipe.show(series).runs[0].metrics] == [(name, 0.9, 2)]
    assert evpipe.show(pd.Series(rows(1, 2))).runs[0].metrics[0].mean == 0.5
    assert written([{"a": np.ma.array([1, 2], mask=[False, True])}]) == [{"a": [1, None]}]


def test_polars_values_keep_their_meaning() -> None:
    polars = pytest.importorskip("polars")
    columns = {
        "id": ["007", "7"],
        "f32": polars.Series([0.9, float("nan")], dtype=polars.Float32),
        "took": [datetime.timedelta(seconds=1.5), None],
        "scores": [{"ok": True}, None],
    }
    assert written(polars.DataFrame(columns).lazy()) == [
        {"id": "007", "f32": 0.9, "took": 1.5, "scores": {"ok": True}},
        {"id": "7", "f32": None, "took": None, "scores": None},
    ]
