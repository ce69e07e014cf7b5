"""The pytest plugin, and each way in which a session could pass on less than its suite."""

import shutil
import sys
from pathlib import Path

import pytest

import evpipe

pytest_plugins = ["pytester"]

GATE = """variable "pytest" {}
importer "scores" "tests" { path = "${var.pytest}/scores.jsonl" }
checker "threshold" "all" {
  input    = importer.scores.tests
  metric   = "correct"
  at_least = 1
  sampled  = false
}
exporter "markdown" "summary" { path = "summary.md" }
"""
EVENTS = """variable "pytest" {}
importer "trace" "tests" { path = "${var.pytest}/events.jsonl" }
checker "contract" "answers" {
  input    = importer.trace.tests
  count    = event.type == "answered"
  at_least = 1
}
"""
JUNIT = GATE.replace("scores.jsonl", "junit.xml").replace('"scores"', '"junit"').replace(".scores.", ".junit.")
GOOD = "import os, pytest\ndef test_a(record_score): record_score('correct', True)\n"
NO_CASES = "@pytest.mark.parametrize('n', [])\ndef test_b(n, record_score): pass"


def session(pytester: pytest.Pytester, tests: str, *arguments: str, gate: str = GATE) -> tuple[int, str]:
    (pytester.path / "gate.hcl").write_text(gate)
    pytester.makepyfile(test_it=tests)
    result = pytester.runpytest_inprocess("--assert=plain", "--tb=line", "-pno:unraisableexception", *arguments)
    return result.ret, result.stdout.str() + result.stderr.str()


def test_the_example(pytester: pytest.Pytester) -> None:
    shutil.copytree(Path(__file__).parents[3] / "examples" / "pytest-eval", pytester.path, dirs_exist_ok=True)
    result = pytester.runpytest("--evpipe", "gate.hcl")
    assert result.ret == 0 and "HOLDS  2 pass" in result.stdout.str()
    source = pytester.path / "test_router.py"
    source.write_text(source.read_text().replace('"invoice": "billing", ', ""))
    result = pytester.runpytest("--evpipe", "gate.hcl")
    assert result.ret == 1 and "FAILED  1 " in result.stdout.str() and result.parseoutcomes() == {"passed": 40}
    assert pytester.runpytest().ret == 0


@pytest.mark.parametrize(
    ("more", "arguments", "code", "said"),
    [
        ("def test_unit(): pass", ["-k", "test_a"], 0, "HOLDS"),
        ("def test_unit(): assert False", [], 1, "HOLDS"),
        ("def test_b(record_score): pass", [], 1, "1 missing"),
        ("@pytest.mark.skip\ndef test_b(record_score): pass", [], 1, "1 missing"),
        ("def test_b(record_score): record_score('correct', 1); pytest.skip()", [], 1, "test_b: a score is missing"),
        ("@pytest.mark.xfail\ndef test_b(record_score): 1 / 0", [], 1, "1 missing"),
        ("def test_b(request): request.getfixturevalue('record_score')", [], 1, "1 missing"),
        ("def test_b(record_score): pass", ["-k", "test_a"], 1, "test_it.py::test_b was deselected"),
        ("", ["--lf"], 1, "--lf and --stepwise"),
        ("", ["test_it.py::test_a"], 1, "single tests were named"),
        ("def test_b(): pytest.exit('enough', 0)", [], 1, "test_b was not run to the end"),
        ("def test_b(): assert False\ndef test_c(): pass", ["-x"], 1, "test_c was not run to the end"),
        (NO_CASES, [], 1, "parametrized with no cases"),
        (NO_CASES, ["-n", "1", "-o", "empty_parameter_set_mark=xfail"], 1, "parametrized with no cases"),
        ("@pytest.mark.skipif(True, reason='none yet')\n" + NO_CASES, [], 1, "1 missing"),
        (NO_CASES.replace(", record_score", ""), [], 0, "HOLDS"),
        ("del test_a", [], 5, "no test was run"),
        ("pytest.importorskip('no_such_module')", [], 5, "skipped before its tests could be listed"),
        (
            "tries = [1, 0]\ndef test_b(record_score): ok = tries.pop(); record_score('correct', ok); assert ok",
            ["--reruns", "1"],
            1,
            "0.75",
        ),
        ("@pytest.mark.skip\ndef test_b(record_score): pass", ["-n", "2"], 1, "1 missing"),
        ("def test_b(record_score): pass", ["-n", "1", "-k", "test_a"], 1, "test_b was deselected"),
    ],
)
def test_sessions(pytester: pytest.Pytester, more: str, arguments: list[str], code: int, said: str) -> None:
    got, output = session(pytester, GOOD + more, "--evpipe", "gate.hcl", *arguments)
    assert got == code and said in output


@pytest.mark.parametrize("setting", ["evpipe_pipeline = gate.hcl", "addopts = --evpipe=gate.hcl"])
def test_a_configured_gate_needs_every_file_and_keeps_no_old_pass(pytester: pytest.Pytester, setting: str) -> None:
    pytester.makeini("[pytest]\n" + setting)
    pytester.makepyfile(test_other=GOOD)
    summary = pytester.path / "summary.md"
    assert session(pytester, GOOD, ".")[0] == 0 and "HOLDS" in summary.read_text(encoding="utf-8")
    code, output = session(pytester, GOOD, "test_it.py")
    assert code == 1 and "test_other.py was left out" in output
    assert not summary.exists() or "HOLDS" not in summary.read_text(encoding="utf-8")
    assert session(pytester, GOOD, "test_it.py", "--no-evpipe")[0] == 0
    code, output = session(pytester, GOOD, gate=GATE.replace('variable "pytest" {}', "").replace("${var.pytest}", "."))
    assert code == 1 and "does not read this session" in output


@pytest.mark.parametrize("narrowing", ["--ignore=test_other.py", "-opython_files=test_it.py"])
def test_a_configured_gate_sees_options_in_the_environment(
    pytester: pytest.Pytester, monkeypatch: pytest.MonkeyPatch, narrowing: str
) -> None:
    pytester.makeini("[pytest]\nevpipe_pipeline = gate.hcl")
    pytester.makepyfile(test_other=GOOD)
    typed = session(pytester, GOOD, narrowing)
    monkeypatch.setenv("PYTEST_ADDOPTS", narrowing)
    for code, output in typed, session(pytester, GOOD):
        assert code == 1 and "needs the whole suite" in output


@pytest.mark.parametrize(("metric", "code"), [("correct", 0), ("pass", 1)])
def test_a_rule_on_pass_needs_every_test(pytester: pytest.Pytester, metric: str, code: int) -> None:
    tests = "def test_a(record_property): record_property('correct', 1)\ndef test_b(): assert False"
    got, output = session(pytester, tests, "--evpipe=gate.hcl", "-k", "test_a", gate=JUNIT.replace("correct", metric))
    assert got == code and ("test_b was deselected" if code else "HOLDS") in output


@pytest.mark.parametrize(
    ("body", "verdict"), [("record_event('answered')", "HOLDS"), ("pass", "FAILED"), ("pytest.skip()", "PENDING")]
)
def test_events(pytester: pytest.Pytester, body: str, verdict: str) -> None:
    tests = f"import pytest\ndef test_a(record_event): record_event('answered')\ndef test_b(record_event): {body}"
    code, output = session(pytester, tests, "--evpipe", "gate.hcl", gate=EVENTS)
    assert code == (verdict != "HOLDS") and f"\n{verdict}  " in output


@pytest.mark.parametrize("family", ["xunit1", "xunit2"])
def test_record_property(pytester: pytest.Pytester, family: str) -> None:
    tests = """def test_a(): pass
def test_b(record_property): record_property("correct", True); record_property("ticket", 4711)
tries = [1, 0]
def test_c(record_property): ok = tries.pop(); record_property("correct", ok); assert ok
"""
    arguments = ["--junitxml=report.xml", "-o", f"junit_family={family}", "--reruns=1", "--evpipe=gate.hcl"]
    code, output = session(pytester, tests, *arguments, gate=JUNIT)
    assert code == 1 and "1 missing" in output
    metrics = {m.name: (m.mean, m.cases, m.missing) for m in evpipe.show("report.xml").runs[0].metrics}
    assert metrics["correct"] == (0.75, 2, 1) and "ticket" not in metrics


def test_a_junit_gate_needs_no_report_of_the_users(pytester: pytest.Pytester) -> None:
    tests = "def test_a(record_property): record_property('correct', 1)"
    assert session(pytester, tests, "--evpipe=gate.hcl", gate=JUNIT)[0] == 0


def test_under_the_command_importer(pytester: pytest.Pytester) -> None:
    pytester.makeini("[pytest]\nevpipe_pipeline = gate.hcl")
    pytester.makepyfile(test_it=GOOD + "def test_b(record_score): record_score('correct', 0)")
    importer = f'importer "command" "tests" {{\ncommand = ["{sys.executable}", "-m", "pytest"]\nreproduce = false\n}}\n'
    (pytester.path / "gate.hcl").write_text(importer + GATE[GATE.index("checker") :].replace(".scores.", ".command."))
    (decision,) = evpipe.run("gate.hcl").decisions
    assert decision.estimate is not None and (decision.state, decision.estimate.value) == ("fail", 0.5)
