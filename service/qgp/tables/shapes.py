"""Tables from the four JSON shapes, and from Python's arrays and data frames."""

import datetime as dt
from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qgp.errors import InputError
from qgp.tables.frames import category_flags, frame_columns, is_frame, series_values
from qgp.tables.limits import DEFAULT_LIMITS, Limits
from qgp.tables.notices import counted, shown
from qgp.tables.table import Column, Table, check_name

_SHAPES = "records [{...}], columns {name: [...]}, rows [[...]] or a flat list [...]"
_LONGEST_DECIMAL = 76  # digits, in Arrow's widest type
_PLAIN = frozenset([float, int, str, bool])  # the types of cell that JSON has too


def from_json(x: Any, limits: Limits = DEFAULT_LIMITS) -> Table:
    """A table from parsed JSON, which need not have been validated."""
    if not isinstance(x, list | dict):
        raise InputError(f"x is {shown(x)}, but must be a table: {_SHAPES}.")
    if not x:
        raise InputError("The table has no rows.")
    if isinstance(x, dict):
        return _from_columns(x, limits)
    limits.check_shape(len(x), 1)
    if isinstance(x[0], dict):
        return _from_records(x, limits)
    if isinstance(x[0], list):
        return _from_rows(x, limits)
    return Table({"x1": x}, len(x), "flat", limits)


def from_python(x: Any, limits: Limits = DEFAULT_LIMITS) -> Table:
    """A table from a data frame, an array or a JSON shape. Cells may be Python's or numpy's dates."""
    if isinstance(x, Mapping):
        return _from_columns({name: python_column(cells) for name, cells in x.items()}, limits)
    if isinstance(x, np.ndarray) and x.dtype.names:
        return from_python({name: x[name] for name in x.dtype.names}, limits)
    if isinstance(x, list | tuple):
        return from_json([_python_row(row) for row in x], limits)
    if is_frame(x):
        columns = {name: python_column(cells) for name, cells in frame_columns(x).items()}
        if any(isinstance(name, str) for name in columns):  # beside those, dates may name a column each
            columns = {_moment_name(name): cells for name, cells in columns.items()}
        if all(isinstance(name, str) for name in columns):
            return _from_columns(columns, limits)
        return _unnamed(list(columns.values()), len(x), limits)
    array = unmasked(x)
    if array.ndim == 1:
        return from_json([_python_row(row) for row in _items(array)], limits)
    if array.ndim != 2:
        raise InputError(f"x has {counted(array.ndim, 'dimension')}, but a table has one or two.")
    return _unnamed([python_column(column) for column in array.T], len(array), limits)


def python_column(cells: Any) -> Any:
    """One column, or y, from any sequence. Numbers stay in their array."""
    if not isinstance(cells, list | np.ndarray):
        cells = series_values(cells)
    if isinstance(cells, list | tuple | range):
        is_plain = _PLAIN.issuperset(map(type, cells))
        return list(cells) if is_plain else [_python_cell(cell) for cell in cells]
    array = unmasked(cells)
    if array.ndim != 1:
        raise InputError(f"A column must be a sequence of cells, but has the shape {array.shape}.")
    if array.dtype.kind in "iuf":
        return array
    # An index is slow to step through, but keeps the time zones that its array of times has lost.
    whole = isinstance(cells, np.ndarray) or array.dtype.kind not in "mM"
    return [_python_cell(cell) for cell in (_items(array) if whole else cells)]


def listed_groups(groups: Any) -> list[Any]:
    """Groups as JSON has them: each a cell, or the cells of its columns. A lone cell is a list of one."""

    def plain(group: Any) -> Any:
        if isinstance(group, Mapping):
            return {name: _python_cell(cell) for name, cell in group.items()}
        is_row = isinstance(group, list | tuple | np.ndarray)
        return list(map(_python_cell, group)) if is_row else _python_cell(group)

    return list(map(plain, [groups] if np.isscalar(groups) else groups))


def category_columns(x: Any, names: Sequence[str]) -> list[str]:
    """Those of x's `names` that a data frame types as categories, which their cells alone may not show."""
    return list(compress(names, category_flags(x))) if is_frame(x) else []


def unmasked(values: Any) -> NDArray[Any]:
    """An array with None for each masked cell, where `asarray` would lay bare the value below the mask."""
    return np.array(values.tolist(), object) if isinstance(values, np.ma.MaskedArray) else np.asarray(values)


def _from_columns(x: dict[str, Any], limits: Limits) -> Table:
    limits.check_named(0, x)
    first, rows = next(iter(x), ""), 0
    for name, column in x.items():
        check_name(name, limits)
        if not isinstance(column, list | np.ndarray):
            raise InputError(
                f"Column {shown(name)} is {shown(column)}, but must be a list. "
                "To send one record, put it in a list: [{...}]."
            )
        if name == first:
            rows = len(column)
        if len(column) != rows:
            raise InputError(
                f"Column {shown(name)} has {counted(len(column), 'value')}, but {shown(first)} has {rows:,}."
            )
    if not rows:
        raise InputError("The table has no rows.")
    limits.check_named(rows, x)
    return Table(x, rows, "named", limits)


def _from_records(x: list[Any], limits: Limits) -> Table:
    names: dict[str, Any] = {}
    for row, record in enumerate(x):
        if not isinstance(record, dict):
            raise InputError(f"Row {row} of x is {shown(record)}, but row 0 is an object.")
        names |= record
    if not names:
        raise InputError("The table has no columns.")
    limits.check_named(len(x), names)
    for name in names:
        check_name(name, limits)
    if len(x) == 1:  # the common request, without a loop for each column
        return Table({name: [cell] for name, cell in names.items()}, 1, "named", limits)
    return Table({name: [record.get(name) for record in x] for name in names}, len(x), "named", limits)


def _from_rows(x: list[Any], limits: Limits) -> Table:
    width = len(x[0])
    limits.check_shape(len(x), width)
    for row, cells in enumerate(x):
        if not isinstance(cells, list):
            raise InputError(f"Row {row} of x is {shown(cells)}, but row 0 is a list.")
        if len(cells) != width:
            raise InputError(f"Row {row} of x has {counted(len(cells), 'value')}, but row 0 has {width:,}.")
    return _unnamed([[cells[place] for cells in x] for place in range(width)], len(x), limits)


def _unnamed(columns: list[Column], rows: int, limits: Limits) -> Table:
    if not columns or not rows:
        raise InputError(f"The table has no {'columns' if rows else 'rows'}.")
    limits.check_shape(rows, len(columns))
    return Table({f"x{place}": column for place, column in enumerate(columns, 1)}, rows, "rows", limits)


def _moment_name(name: Any) -> Any:
    return _python_cell(name) if isinstance(name, dt.date) or type(name).__name__ == "Period" else name


def _items(array: Any) -> Any:
    """`tolist` is the quick way, but turns times finer than a microsecond into integers."""
    return array if array.dtype.kind in "mM" else array.tolist()


def _python_row(row: Any) -> Any:
    if isinstance(row, Mapping):
        return {name: _python_cell(cell) for name, cell in row.items()}
    if isinstance(row, list | tuple | np.ndarray):
        return [_python_cell(cell) for cell in row]
    return _python_cell(row)


def _python_cell(cell: Any) -> Any:
    """The JSON cell of the same meaning. What has none is left to be refused with its address."""
    if type(cell) in _PLAIN:
        return cell
    if isinstance(cell, np.datetime64 | np.timedelta64):
        cell = cell.astype(f"{cell.dtype.char}8[us]")
    if isinstance(cell, np.generic):
        cell = cell.item()
    if type(cell).__name__ in ("NAType", "NaTType", "MaskedConstant"):  # missing, in pandas or numpy
        return None
    if type(cell).__name__ == "Period":
        cell = cell.start_time
    if type(cell).__name__ == "Interval":  # a level of `pandas.cut`
        return str(cell)
    if isinstance(cell, dt.date | dt.time):
        return cell.isoformat()
    if isinstance(cell, dt.timedelta):
        return cell.total_seconds()
    return _decimal_cell(cell) if isinstance(cell, Decimal) else cell


def _decimal_cell(number: Decimal) -> float | int | str:
    """A whole number may be an id, so it keeps every digit: as text, if JSON's integers cannot hold it."""
    if not number.is_finite() or number.adjusted() > _LONGEST_DECIMAL or number != int(number):
        return float(number)
    return int(number) if -(2**63) <= number < 2**63 else str(int(number))
