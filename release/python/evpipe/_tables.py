"""Writes rows and DataFrames as JSON Lines. What the columns mean is for the binary to say."""

import datetime
import decimal
import enum
import json
import math
import os
import sys
import uuid
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Optional, Protocol, Union


class Frame(Protocol):
    """A DataFrame of pandas or polars, neither of which this package imports."""

    @property
    def columns(self) -> Any: ...


Source = Union[str, "os.PathLike[str]", Iterable[Mapping[str, object]], Frame]

_strict = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode
_ROWS_AT_ONCE = 50_000


def encode(value: object) -> str:
    """Return a value as JSON, with null for every kind of missing value."""
    try:
        return _strict(value)
    except (TypeError, ValueError):
        return _strict(plain(value))


def plain(value: Any) -> Any:
    """Return a value in the types that JSON has."""
    if isinstance(value, enum.Enum):
        return plain(value.value)
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, (float, decimal.Decimal)):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(plain(key)): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if isinstance(value, (set, frozenset)):
        return sorted(map(plain, value), key=_strict)
    if type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return None
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, (uuid.UUID, os.PathLike)):
        return str(value)
    if _is(value, "numpy", "ndarray"):
        return [plain(item) for item in value] if value.ndim else plain(value[()])
    if _is(value, "numpy", "floating"):
        return plain(float(str(value)))  # widened in binary, a float32 of 0.9 would miss a floor of 0.9
    if _is(value, "numpy", "timedelta64"):
        return plain(value / type(value)(1, "s"))
    if _is(value, "numpy", "datetime64"):
        return None if str(value) == "NaT" else str(value)
    if _is(value, "numpy", "bool_") or _is(value, "numpy", "integer"):
        return value.item()
    if _is(value, "pandas", "Period") or _is(value, "pandas", "Interval"):
        return str(value)
    raise TypeError(f"evpipe cannot read a value of type {type(value).__name__}; make it a number or text")


def _is(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_table(value: object) -> bool:
    """Tell rows and DataFrames from the other values that a variable can have."""
    if isinstance(value, (list, tuple)):
        return len(value) > 0 and isinstance(value[0], Mapping)
    return isinstance(value, Iterator) or _is_polars(value) or _is(as_frame(value), "pandas", "DataFrame")


def as_frame(table: Any) -> Any:
    """Make a pandas Series of scores a DataFrame of one column."""
    if not _is(table, "pandas", "Series") or len(table) > 0 and isinstance(table.iloc[0], Mapping):
        return table
    return table.to_frame("score" if table.name is None else table.name)


def repeating_index(table: Any) -> Optional[str]:
    """If a DataFrame's index suggests that several rows are of one case, ask which rows are."""
    if not _is(table, "pandas", "DataFrame") or any(level.is_unique for level in _levels(table.index)):
        return None
    names = " or ".join(repr(str(name)) for name in table.index.names if name is not None)
    remedy = f"set the importer's `case` to {names}" if names else "name it, or its level of cases, 'case'"
    return (
        "the DataFrame's index repeats, and no column names the case, so attempts at one case would count as "
        f"different cases. If the index holds the cases, {remedy}. If each row is a case, use reset_index(drop=True)"
    )


def _levels(index: Any) -> Iterator[Any]:
    return map(index.get_level_values, range(index.nlevels))


def _is_polars(value: object) -> bool:
    return _is(value, "polars", "DataFrame") or _is(value, "polars", "LazyFrame")


def with_id_index(table: Any) -> Any:
    """Give an index of numbers a name such as ticket_id, since a column of numbers named ticket might be a score."""
    if not _is(table, "pandas", "DataFrame") or table.index.dtype.kind not in "iu" or not table.index.is_unique:
        return table
    name = table.index.name
    if not isinstance(name, str) or name.lower().endswith(("id", "case")) or {name, name + "_id"} & {*table.columns}:
        return table
    return table.rename_axis(name + "_id")


def write(table: Any, path: str) -> None:
    if _is_polars(table):
        _write_polars(table.lazy().collect(), path)
        return
    with open(path, "w", encoding="ascii", newline="\n") as file:
        file.writelines(_pandas_lines(table) if _is(table, "pandas", "DataFrame") else _row_lines(table))


def _row_lines(rows: Any) -> Iterator[str]:
    remedy = "give a path, a list of dicts or a DataFrame"
    if isinstance(rows, (Mapping, bytes)) or not isinstance(rows, Iterable):
        raise TypeError(f"evpipe cannot read results of type {type(rows).__name__}; {remedy}")
    for number, row in enumerate(rows, 1):
        if not isinstance(row, Mapping):
            raise TypeError(f"row {number} is of type {type(row).__name__}, and not a dict; {remedy}")
        yield encode(row) + "\n"


def _write_polars(frame: Any, path: str) -> None:
    polars = sys.modules["polars"]
    if any(kind in (polars.Object, polars.Binary) for kind in frame.dtypes):  # polars cannot write these
        write(frame.iter_rows(named=True), path)
        return
    frame.with_columns(
        polars.col(name).dt.total_microseconds() / 1e6 for name, kind in frame.schema.items() if kind == polars.Duration
    ).write_ndjson(path)


def _pandas_lines(frame: Any) -> Iterator[str]:
    """Write a column at a time. DataFrame.to_json would round each score, and drop the index."""
    names = [".".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name) for name in frame.columns]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"the DataFrame has two columns named {twice!r}; rename or drop one")
    index = frame.index
    has_row_numbers = index.nlevels == 1 and index.name is None and index.dtype.kind in "iu"
    are_events = "payload" in names or "role" in names  # their order is what they say
    if has_row_numbers and index.is_unique and not index.is_monotonic_increasing and not are_events:
        frame = frame.sort_index()  # rows with no id pair by position, which sorting them by score must not change
    columns = {
        str(name): index.get_level_values(level).to_series()
        for level, name in enumerate(index.names)
        if name is not None and str(name) not in names
    }
    may_name_cases = not has_row_numbers and (index.nlevels == 1 or not columns) and not repeating_index(frame)
    if may_name_cases and not {"id", "case"} & {*columns, *names}:
        columns["_key"] = index.to_flat_index().to_series()  # it names the case where no column has a usual name
    columns.update((name, frame.iloc[:, place]) for place, name in enumerate(names))
    line = "{" + ",".join(_strict(name).replace("%", "%%") + ":%s" for name in columns) + "}\n"
    for start in range(0, len(frame), _ROWS_AT_ONCE):
        cells = [_cells(column.iloc[start : start + _ROWS_AT_ONCE]) for column in columns.values()]
        yield "".join(map(line.__mod__, zip(*cells)))


def _cells(column: Any) -> list[str]:
    """Return each cell of a pandas column as JSON."""
    if column.dtype.name == "category" and column.dtype.categories.dtype.kind == "f":
        column = column.astype(column.dtype.categories.dtype)
    kind = column.dtype.kind
    if kind in "iub" and not column.hasnans:
        return _strict(column.tolist())[1:-1].split(",")
    if kind == "f":
        floats = column.to_numpy(dtype=getattr(column.dtype, "numpy_dtype", column.dtype.type), na_value=math.nan)
        if floats.itemsize < 8:
            floats = floats.astype(str).astype(float)  # as in plain()
        # One missing value makes pandas hold whole numbers as floats, and the id 7.0 would not pair with 7.
        text = json.dumps(floats.tolist(), separators=(",", ":"))[1:-1] + ","
        for old, new in (".0,", ","), ("NaN", "null"), ("-Infinity", "null"), ("Infinity", "null"):
            text = text.replace(old, new)
        return text[:-1].split(",")
    quote = json.encoder.encode_basestring_ascii
    return [quote(cell) if type(cell) is str else _strict(plain(cell)) for cell in column.tolist()]
