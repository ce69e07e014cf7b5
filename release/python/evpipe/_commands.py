"""The commands: arguments become flags, data becomes temporary files, and the binary's JSON becomes a result."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Optional, TypeVar, Union

from . import _tables
from ._binary import find_binary
from ._tables import Source
from .results import Comparison, Error, Overview, Ranking, Report, Result, _load

Path = Union[str, "os.PathLike[str]"]
Names = Union[str, Sequence[str]]
Scale = tuple[float, float]
Scales = Union[Scale, Mapping[str, Scale]]
Values = Mapping[str, object]

_R = TypeVar("_R", bound=Report)
_COULD_NOT_RUN = 2


def show(
    *results: Source,
    cases: Optional[int] = None,
    trace: Optional[str] = None,
    range: Optional[Scales] = None,
    lower_is_better: Names = (),
    higher_is_better: Names = (),
    importer: Optional[str] = None,
    settings: Optional[Values] = None,
    flags: Sequence[str] = (),
) -> Overview:
    """Describe results: each metric's mean and interval, the traces, and whatever makes a run incomplete.

    Each result is a path, a list of dicts or a DataFrame. The keywords are the flags of `evpipe show`, with
    `importer` for --as and `settings` for --set. `flags` takes any others, as they would be typed.
    """
    with Call("show", flags) as call:
        call.add(cases=cases, trace=trace, lower_is_better=lower_is_better, higher_is_better=higher_is_better)
        return call.read(Overview, _numbered(results), importer, settings, range)


def diff(
    baseline: Source,
    candidate: Optional[Source] = None,
    *,
    metric: Names = (),
    no_worse_by: Optional[float] = None,
    no_worse_by_percent: Optional[float] = None,
    max_broken: Optional[int] = None,
    over: Optional[Literal["reruns"]] = None,
    deterministic: Optional[bool] = None,
    sampled: Optional[bool] = None,
    new_cases: Optional[Literal["list", "block"]] = None,
    cap: Optional[Mapping[str, float]] = None,
    system: Optional[str] = None,
    baseline_system: Optional[str] = None,
    suite: Optional[str] = None,
    baseline_suite: Optional[str] = None,
    mixed_grading: Optional[bool] = None,
    cases: Optional[int] = None,
    range: Optional[Scales] = None,
    lower_is_better: Names = (),
    higher_is_better: Names = (),
    importer: Optional[str] = None,
    settings: Optional[Values] = None,
    flags: Sequence[str] = (),
) -> Comparison:
    """Say whether the candidate is better or worse than the baseline, case by case.

    With `no_worse_by`, `no_worse_by_percent` or `max_broken` it is a gate, and the result is true only if that HOLDS.
    For two systems in one table, give it once, with `baseline_system` and `system`. The rest is as in `show`.
    """
    with Call("diff", flags) as call:
        call.add(metric=metric, no_worse_by=no_worse_by, no_worse_by_percent=no_worse_by_percent, max_broken=max_broken)
        call.add(over=over, deterministic=deterministic, sampled=sampled, new_cases=new_cases, cap=cap, cases=cases)
        call.add(system=system, baseline_system=baseline_system, suite=suite, baseline_suite=baseline_suite)
        call.add(mixed_grading=mixed_grading, lower_is_better=lower_is_better, higher_is_better=higher_is_better)
        call.add(markdown=True)
        sides = [("results", baseline)] if candidate is None else [("baseline", baseline), ("candidate", candidate)]
        return call.read(Comparison, sides, importer, settings, range)


def rank(
    *results: Union[Source, Mapping[str, Any]],
    metric: Names = (),
    system: Names = (),
    suite: Names = (),
    over: Optional[Literal["reruns"]] = None,
    deterministic: Optional[bool] = None,
    one_suite: Optional[bool] = None,
    by_column: Optional[bool] = None,
    shared_cases: Optional[bool] = None,
    mixed_grading: Optional[bool] = None,
    range: Optional[Scales] = None,
    lower_is_better: Names = (),
    higher_is_better: Names = (),
    importer: Optional[str] = None,
    settings: Optional[Values] = None,
    flags: Sequence[str] = (),
) -> Ranking:
    """Order systems on the same cases. Give one mapping of each system's name to its results, or results that
    name their own systems. The rest is as in `show`.
    """
    with Call("rank", flags) as call:
        call.add(metric=metric, system=system, suite=suite, over=over, deterministic=deterministic, markdown=True)
        call.add(one_suite=one_suite, by_column=by_column, shared_cases=shared_cases, mixed_grading=mixed_grading)
        call.add(lower_is_better=lower_is_better, higher_is_better=higher_is_better)
        sources: Sequence[object] = results
        if len(results) == 1 and isinstance(results[0], Mapping):
            call.add(name=[str(name) for name in results[0]])
            sources = list(results[0].values())
        return call.read(Ranking, _numbered(sources), importer, settings, range)


def run(
    pipeline: Path = "pipeline.hcl",
    *,
    variables: Optional[Values] = None,
    out: Optional[Path] = None,
    sign: Optional[Path] = None,
    base: Optional[str] = None,
    commit: Optional[str] = None,
    evidence: Optional[Path] = None,
    no_export: Optional[bool] = None,
    flags: Sequence[str] = (),
) -> Result:
    """Run a pipeline, and seal its verdict in a bundle. The result is true only if it HOLDS.

    A variable that is a list of dicts or a DataFrame becomes the path of a file that holds it.
    """
    with Call("run", flags, pipeline) as call:
        call.add(file=pipeline, out=out, sign=sign, base=base, commit=commit, evidence=evidence, no_export=no_export)
        call.add_variables(variables)
        return call.result(Result)


def verify(
    bundle: Path,
    *,
    key: Optional[Path] = None,
    pipeline: Optional[Path] = None,
    variables: Optional[Values] = None,
    sources: Optional[bool] = None,
    flags: Sequence[str] = (),
) -> Result:
    """Make a bundle's decisions again. The result is true only if the bundle is verified, and HOLDS."""
    with Call("verify", flags, pipeline) as call:
        call.add(key=key, pipeline=pipeline, sources=sources)
        call.add_variables(variables)
        return call.result(Result, [os.fspath(bundle)])


def _numbered(results: Sequence[object]) -> list[tuple[str, object]]:
    return [("results" if len(results) == 1 else f"results_{n}", one) for n, one in enumerate(results, 1)]


def _text(value: object) -> str:
    """Write a flag's value: text as it is, and all else as an HCL literal."""
    value = _tables.plain(value)
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False).replace("${", "$${").replace("%{", "%%{")


class Call:
    """One call of the binary, and the temporary folder that lasts as long."""

    def __init__(self, command: str, flags: Sequence[str] = (), pipeline: Optional[Path] = None) -> None:
        if isinstance(flags, str):
            raise TypeError(f"flags takes a list, such as {flags.split()!r}")
        self._arguments = [command, "--json", "--with-text", *flags]
        self._home = os.path.dirname(os.path.realpath(pipeline or "pipeline.hcl"))
        self._folder = ""
        self._if_numbered: Optional[str] = None

    def __enter__(self) -> "Call":
        return self

    def __exit__(self, *_: object) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)

    def folder(self) -> str:
        if not self._folder:
            # A bundle names a file below the pipeline's folder by its path, which must not be a random one.
            places = [tempfile.gettempdir(), *(p for p in ("/tmp", "/var/tmp") if os.access(p, os.W_OK))]
            outside = [p for p in places if not (os.path.realpath(p) + os.sep).startswith(os.path.join(self._home, ""))]
            is_sealed = self._arguments[0] in ("run", "verify")
            self._folder = tempfile.mkdtemp(prefix="evpipe-", dir=outside[0] if outside and is_sealed else None)
        return self._folder

    def add(self, **options: object) -> None:
        """Add a flag for each option that is not None. The = keeps a value that starts with a dash a value."""
        for name, value in options.items():
            if isinstance(value, Mapping):
                values = [f"{key}={_text(item)}" for key, item in value.items()]
            elif isinstance(value, Iterable) and not isinstance(value, str):
                values = [_text(item) for item in value]
            else:
                values = [] if value is None else [_text(value)]
            self._arguments += [f"--{name.replace('_', '-')}={one}" for one in values]

    def add_variables(self, variables: Optional[Values]) -> None:
        for name, value in (variables or {}).items():
            if isinstance(value, os.PathLike):
                value = os.path.abspath(value)  # as text, it would start at the pipeline's folder
            elif _tables.is_table(value):
                value = self._path(re.sub(r"[^\w-]", "_", name), value)
            self.add(var={name: value})

    def _path(self, name: str, source: object) -> str:
        if isinstance(source, (str, os.PathLike)):
            return str(os.fspath(source))
        path = os.path.join(self.folder(), name + ".jsonl")
        source = _tables.as_frame(source)
        _tables.write(source, path)
        self._if_numbered = self._if_numbered or _tables.repeating_index(source)
        return path

    def read(
        self,
        kind: type[_R],
        sources: Sequence[tuple[str, object]],
        importer: Optional[str],
        settings: Optional[Values],
        scales: Optional[Scales],
    ) -> _R:
        """Call a command that reads results with no pipeline."""
        if scales is not None:
            by_name = scales if isinstance(scales, Mapping) else {"": scales}
            self.add(range={name: ",".join(map(_text, ends)) for name, ends in by_name.items()})
        self.add(**{"as": importer, "set": settings})
        if not settings:  # which could name the index as it is
            sources = [(name, _tables.with_id_index(_tables.as_frame(source))) for name, source in sources]
        paths = [self._path(name, source) for name, source in sources]
        try:
            return self.result(kind, paths)
        except Error as error:
            # A file with no usual name for its cases might be anything, but rows that are nothing else are a table.
            written = os.listdir(self._folder) if self._folder else []
            if importer or not any(f"{name} is in no format" in str(error) for name in written):
                raise
        self.add(**{"as": "scores"})
        return self.result(kind, paths)

    def result(self, kind: type[_R], paths: Sequence[str] = ()) -> _R:
        paths = [os.path.join(".", path) if path == "-" else path for path in paths]  # a bare dash is standard input
        command = [find_binary(), *self._arguments, "--", *paths]
        try:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        except OSError as error:
            raise Error(f"{command[0]} could not be started: {error.strerror}") from None
        code, said = done.returncode, self._without_folder(done.stderr.decode(errors="replace")).strip()
        try:
            keys = json.loads(done.stdout)
        except ValueError:
            keys = None
        if not isinstance(keys, dict):
            raise Error(said or f"evpipe ended with exit code {code}, and printed no result", code)
        if self._folder and os.path.basename(self._folder).encode() in done.stdout:
            keys = self._scrub(keys)
        if "error" in keys:
            raise Error(said.removeprefix("Error: ") or keys["error"], code)
        # Only the binary knows whether a column names the case.
        if self._if_numbered and b"cases are numbered by row" in done.stdout:
            raise Error(self._if_numbered)
        result = _load(kind, {**keys, "exit_code": code, "json": keys})
        if code == _COULD_NOT_RUN or code < 0:
            raise Error(f"{result}\n{said}".strip(), code, result)
        return result

    def _without_folder(self, text: str) -> str:
        """Name a temporary file as if it were in the working folder."""
        if not self._folder or os.path.basename(self._folder) not in text:
            return text
        forms = [self._folder, os.path.realpath(self._folder)]
        forms += [form[len(os.path.join(self._home, "")) :] for form in forms if form.startswith(self._home)]
        forms += [form.replace("\\", "/") for form in forms] + [os.path.basename(self._folder)]
        return re.sub("(?:" + "|".join(map(re.escape, forms)) + r")[/\\]?", "", text)

    def _scrub(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._scrub(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._scrub(item) for item in value]
        return self._without_folder(value) if isinstance(value, str) else value
