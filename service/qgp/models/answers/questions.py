"""The rows of a question in numbers: their inputs, the values that come with them, and which were bad."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.errors import InputError
from qgp.models.description import Description
from qgp.stopping import carry_on
from qgp.tables.notices import Notice, counted, shown
from qgp.tables.parsing.bad_cells import ColumnReader, good_rows
from qgp.tables.parsing.numbers import LARGEST
from qgp.tables.parsing.numerals import bare_number
from qgp.tables.table import Table

OnError = Literal["fail", "null"]


@dataclass(frozen=True)
class Values:
    """A column in y's units that every row must fill: `name` of the `holder`.

    need: why a missing cell will not do. below: what no value may reach.
    """

    model: Description
    holder: Table
    name: str
    need: str
    below: float | None = None

    def read(self, holder: Table) -> Floats:
        values = self.model.read_target(holder, self.name)
        if (missing := np.isnan(values)).any():
            raise holder.refusal(int(missing.argmax()), self.name, f"is missing, but {self.need}")
        if self.below is not None and (past := values >= self.below).any():
            complaint = f"is not below the model's upper bound, {self.below:g}"
            raise holder.refusal(int(past.argmax()), self.name, complaint)
        return values


@dataclass(frozen=True)
class Question:
    """x (m, d) and `values` (m,) of the rows that are answered: all `rows`, or else those in `kept`."""

    rows: int
    kept: Ints | None
    x: Floats
    values: Floats | None
    warnings: list[Notice]

    def in_place(self, answers: Floats) -> Floats:
        """The answers (m, ...) in the rows of the request, with NaN in the bad ones and for infinity."""
        answers = without_infinity(answers)
        if self.kept is None:
            return answers
        placed = np.full((self.rows, *answers.shape[1:]), np.nan)
        placed[self.kept] = answers
        return placed


def without_infinity(answers: Floats) -> Floats:
    """JSON has none, so what is never reached is NaN in every form of reply."""
    is_infinite = np.isinf(answers)
    return np.where(is_infinite, np.nan, answers) if is_infinite.any() else answers


def read_question(
    model: Description, table: Table, on_error: OnError, values: Values | None = None
) -> Question:
    """From a table that has names."""
    if on_error not in get_args(OnError):
        raise InputError(f"on_error is {shown(on_error)}, but must be 'fail' or 'null'.")
    if on_error == "null":
        readers = model.encoder.readers(table)
        readers += [ColumnReader(values.holder, values.name, values.read)] if values else []
        good, bad = good_rows(readers, table.rows, carry_on)
        if bad:
            return _of_rows(model, table, values, np.flatnonzero(good), bad)
    read = values.read(values.holder) if values else None
    x, warnings = model.encoder.encode(table)
    return Question(table.rows, None, x, read, warnings)


def _of_rows(
    model: Description, table: Table, values: Values | None, kept: Ints, bad: list[Notice]
) -> Question:
    if not len(kept):
        no_x = np.empty((0, len(model.encoder.levels)))
        return Question(table.rows, kept, no_x, np.empty(0) if values else None, [*bad, *table.warnings])
    x, warnings = model.encoder.encode(table.select(kept))
    read = values.read(values.holder.select(kept)) if values else None
    return Question(table.rows, kept, x, read, bad + warnings)


def locate_elapsed(model: Description, table: Table, elapsed: Any) -> Values:
    """From a number, one for each row, or a column's name. In a query string, a number is text too."""
    need = "elapsed needs a value in every row. For a case that has not begun, write 0"
    if isinstance(elapsed, str):
        if elapsed in table.columns or (number := bare_number(elapsed)) is None:
            return Values(model, table, table.find(elapsed, "elapsed column"), need, model.upper)
        elapsed = number
    if (
        isinstance(elapsed, int | float | np.integer | np.floating)
        and not isinstance(elapsed, bool)
        and -LARGEST <= elapsed <= LARGEST
    ):
        elapsed = np.full(table.rows, float(elapsed))
    if not isinstance(elapsed, list | np.ndarray):
        raise InputError(
            f"elapsed is {shown(elapsed)}, but must be a number, a list of them or a column's name."
        )
    if len(elapsed) != table.rows:
        raise InputError(
            f"elapsed has {counted(len(elapsed), 'value')}, but x has {counted(table.rows, 'row')}."
        )
    holder = Table(
        {"elapsed": elapsed}, table.rows, limits=table.limits, missing=table.missing, zero=table.zero
    )
    return Values(model, holder, "elapsed", need, model.upper)
