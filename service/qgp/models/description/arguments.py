"""Checks of what comes with a table: y, τ, a level, a count, a seed."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from qgp.core.data import Floats
from qgp.errors import InputError
from qgp.tables.limits import Limits
from qgp.tables.notices import counted, shown
from qgp.tables.parsing.cells import read_cells
from qgp.tables.parsing.numbers import NumberStyle, check_size, parse_numbers, plain_numbers
from qgp.tables.parsing.numerals import share_of_numbers
from qgp.tables.table import CellError, Table


def locate_y(table: Table, y: Any, target: str | None) -> tuple[Table, str]:
    """The table that holds y, and y's column in it: given values get a table of their own."""
    if (y is None) == (target is None):
        raise InputError("Give exactly one of y (the values) and target (the column of x that holds them).")
    if target is not None:
        return table, table.find(target, "target")
    if not isinstance(y, list | np.ndarray):
        raise InputError(f"y is {shown(y)}, but must be a list with one number for each row.")
    if len(y) != table.rows:
        raise InputError(f"y has {counted(len(y), 'value')}, but x has {counted(table.rows, 'row')}.")
    return Table({"y": y}, table.rows, limits=table.limits, missing=table.missing, zero=table.zero), "y"


def read_y(holder: Table, column: str, trained: NumberStyle | None = None) -> tuple[Floats, NumberStyle]:
    """The target's values (rows,), NaN where missing, and how they were written."""
    found = plain_numbers(holder, column, trained)
    if found is None:
        cells = read_cells(holder, column)
        sample, _ = cells.samples()
        try:
            found = parse_numbers(cells, trained)
        except CellError as error:
            if not sample or share_of_numbers(sample):
                raise
            detail = f"The target must hold numbers. {error.detail}"
            raise CellError(detail, error.row, error.complaint) from None
    check_size(holder, column, found[0])
    return found


def checked_tau(tau: float | Sequence[float] | Floats, limits: Limits) -> Floats:
    levels: Any = tau.tolist() if isinstance(tau, np.ndarray) else tau
    if not isinstance(levels, list | tuple):
        levels = [levels]
    if not levels:
        raise InputError("tau is empty; give at least one level, such as 0.5.", "invalid_tau")
    if len(levels) > limits.max_tau:
        raise limits.exceeded("max_tau", f"The request has {len(levels):,} values of tau")
    for level in levels:
        if type(level) is not float or not 0 < level < 1:
            check_probability("tau", level)
    return np.array(levels, float)


def check_probability(name: str, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(
            f"{name} is {shown(value)}, but must be a number between 0 and 1.", f"invalid_{name}"
        )
    number: Any = value
    if not 0 < number < 1:
        written = shown(number.item() if isinstance(number, np.generic) else number).removesuffix(".0")
        percent = f" For {written}%, send {number / 100:.12g}." if 1 < number < 100 else ""
        raise InputError(
            f"{name} is {written}, but must lie strictly between 0 and 1.{percent}", f"invalid_{name}"
        )


def check_whole(name: str, value: Any, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) < 2**63:
        raise InputError(f"{name} is {shown(value)}, but must be a whole number from {least} to 2^63 - 1.")


def check_reply(numbers: int, limits: Limits) -> None:
    if numbers > limits.max_reply_numbers:
        what = f"The reply would hold {numbers:,} numbers, so ask for it in parts"
        raise limits.exceeded("max_reply_numbers", what)
