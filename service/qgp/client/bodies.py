"""The user's table as the body of a request: a file as it is, and anything else as JSON or Parquet."""

import io
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from qgp.client.transport import Body, given
from qgp.errors import InputError
from qgp.tables import Table, from_python
from qgp.tables.limits import UNLIMITED
from qgp.tables.notices import counted
from qgp.tables.shapes import category_columns, python_column
from qgp.tables.table import cells_of, folded

_PARQUET = "application/vnd.apache.parquet"
_CSV_SUFFIXES = (".csv", ".tsv", ".txt")  # the server tells any other file's format from its first bytes
_JSON_CELLS = 2_000_000  # beyond this, Parquet is worth the import of its writer

Missing = Sequence[str | float] | str | float
"""Further cell values that mean "missing", or 0."""


@dataclass(frozen=True)
class File:
    """A CSV, Parquet or xlsx file, with what it does not say about itself. A bare path will do otherwise."""

    path: str | os.PathLike[str]
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    sheet: str | None = None
    header: int | None = None
    missing: Missing | None = None
    lines: str | None = None
    zero: Missing | None = None


@dataclass(frozen=True)
class PerRow:
    """An option with a value for each row, which is cut into batches with them."""

    column: Any


def column_names(columns: Sequence[str] | None) -> list[str] | None:
    return None if columns is None else [columns] if isinstance(columns, str) else list(columns)


def per_row(value: Any) -> Any:
    """A number or a column's name stays as it is."""
    return PerRow(python_column(value)) if np.ndim(value) else value


def check_per_row(table: "File | Rows", options: Mapping[str, Any]) -> None:
    for name, value in options.items():
        if isinstance(value, PerRow) and isinstance(table, File):
            raise InputError(f"With a file, {name} is one number or a column's name.")
        if isinstance(value, PerRow) and isinstance(table, Rows) and len(value.column) != table.table.rows:
            given, rows = counted(len(value.column), "value"), counted(table.table.rows, "row")
            raise InputError(f"{name} has {given}, but x has {rows}.")


@dataclass(frozen=True)
class Rows:
    """A table in memory, read just as `QuantileGP` would read it, and perhaps its y."""

    table: Table
    y: Any = None

    def body(self, options: Mapping[str, Any], start: int = 0, stop: int | None = None) -> Body:
        columns = {name: _cells(column, start, stop) for name, column in self.table.columns.items()}
        # Columns that came without names go without, so that the server matches them by position.
        x = columns if self.table.shape == "named" else list(zip(*columns.values(), strict=True))
        y = None if self.y is None else _cells(self.y, start, stop)
        fields = {
            name: _cells(value.column, start, stop) if isinstance(value, PerRow) else _spelled(value)
            for name, value in options.items()
        }
        return Body.json({"x": x, "y": y, **fields})

    def training_body(self, options: Mapping[str, Any]) -> Body:
        """Training cannot go in batches, so a large table goes in a more compact form than JSON."""
        columns = self.table.columns
        ambiguous = self.y is not None and ("y" in columns or options.get("target") is not None)
        if self.table.rows * len(columns) <= _JSON_CELLS or ambiguous:
            return self.body(options)
        import pyarrow
        from pyarrow import parquet

        _matched(self.table, self.y)
        if self.y is not None:
            columns, options = columns | {"y": self.y}, {**options, "target": "y"}
        content = io.BytesIO()
        arrays = {name: _of_one_type(column) for name, column in columns.items()}
        parquet.write_table(pyarrow.table(arrays), content)
        return Body(content.getvalue(), _PARQUET, _query(options))


def read(x: Any, y: Any = None) -> File | Rows:
    if isinstance(y, str):
        raise InputError(f"y holds the target's values. To name its column, write target={y!r}.")
    if isinstance(x, str | os.PathLike | File):
        if y is not None:
            raise InputError("With a file, name the target's column in `target` instead of giving y.")
        return x if isinstance(x, File) else File(x)
    table = from_python([x] if _is_one_row(x) else x, UNLIMITED)  # the server has limits of its own
    values = None if y is None else python_column([y] if np.isscalar(y) else y)
    return Rows(table, values) if table.shape == "flat" else _matched(table, values)


def declared_categories(x: Any, rows: Rows, roles: Sequence[str | None]) -> list[str]:
    """A frame's category columns, apart from those with other `roles`, such as the target."""
    declared = category_columns(x, rows.table.names)
    taken = {rows.table.find(name, "column") for name in roles if name and declared and rows.table.has(name)}
    return [name for name in declared if name not in taken]


def _is_one_row(x: Any) -> bool:
    """A lone number, or a lone record."""
    if isinstance(x, Mapping):
        return bool(x) and all(isinstance(cell, str) or not isinstance(cell, Iterable) for cell in x.values())
    return np.isscalar(x)


def as_features(x: Any, flat: Rows, names: Sequence[str]) -> Rows:
    """The flat table that was read from `x`, as the one column or the one row of a model's features."""
    from narwhals.dependencies import is_pandas_like_series  # slow to import, and no command needs it

    # A row of a pandas frame is flat too, but its labels say more than its order.
    labels = x.index if is_pandas_like_series(x) else ()
    if {folded(label) for label in labels if isinstance(label, str)} & set(map(folded, names)):
        return _matched(from_python([dict(x.items())], UNLIMITED), flat.y)
    return _matched(flat.table.named_by_position(names), flat.y)


def _matched(table: Table, y: Any) -> Rows:
    """Cut into batches, a y that is too long would lose its end unnoticed."""
    if y is not None and len(y) != table.rows:
        raise InputError(f"y has {counted(len(y), 'value')}, but x has {counted(table.rows, 'row')}.")
    return Rows(table, y)


def whole_body(table: File | Rows, options: Mapping[str, Any]) -> Body:
    """For a fitted model, with all the rows in one request."""
    if isinstance(table, File):
        return file_body(table, options)
    return table.training_body(options) if table.table.shape == "named" else table.body(options)


def file_body(file: File, options: Mapping[str, Any], piece: bytes | None = None) -> Body:
    """Of the whole file, or of a `piece` that is read in the same way."""
    reading = asdict(file)
    path = Path(reading.pop("path")).expanduser()
    # A pipe has no length, and could not be read again for a retry.
    content = piece or (path if path.is_file() else path.read_bytes())
    media_type = "text/csv" if path.suffix.lower() in _CSV_SUFFIXES else "application/octet-stream"
    return Body(content, media_type, _query(reading | given(options)))


def _query(options: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: orjson.dumps(value).decode() if isinstance(value, dict) else value
        for name, value in given(options).items()
    }


def _cells(column: Any, start: int, stop: int | None) -> list[Any]:
    cells = cells_of(column[start:stop])
    if math.inf in cells or -math.inf in cells:
        return [cell if cell != cell else _spelled(cell) for cell in cells]
    return cells


def _spelled(value: Any) -> Any:
    """orjson writes infinity and NaN as null, which would pass for missing. As text, they are refused."""
    return str(value) if isinstance(value, float | np.floating) and not np.isfinite(value) else value


def _of_one_type(column: Any) -> Any:
    """A Parquet column. Numbers stay numbers, since 1.234 as text could be read as 1234."""
    if isinstance(column, np.ndarray):
        return column
    cells = [None if cell != cell else cell for cell in cells_of(column)]
    if all(
        cell is None or type(cell) is float or (type(cell) is int and abs(cell) < 2**53) for cell in cells
    ):
        return cells
    return [None if cell is None else str(cell) for cell in cells]
