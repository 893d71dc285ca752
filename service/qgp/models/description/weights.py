"""Rows' weights, and the warnings about rows that are left out or count for less."""

import numpy as np

from qgp.core.data import Bools, Dataset, Floats
from qgp.core.preprocessing.outliers import truncated
from qgp.core.preprocessing.repeats import distinct_rows
from qgp.tables.notices import Notice, about_rows, counted, shown
from qgp.tables.parsing.numbers import read_numbers
from qgp.tables.table import Table

_MUCH_WEIGHT = 0.1  # of the total; taking this share away can move a chance by as much


def read_weights(table: Table, column: str | None, unused: Bools) -> Floats:
    """Each row's weight; 0 for the `unused` rows, whatever their cells say."""
    if column is None:
        return np.where(unused, 0.0, 1.0)
    weight = np.where(unused, 0.0, read_numbers(table, column, booleans=True)[0])
    if (wrong := ~(weight >= 0)).any():
        raise table.refusal(int(wrong.argmax()), column, "is not a weight, which is a number from 0 up")
    return weight


def dropped_warnings(causes: dict[str, Bools], dropped: Bools) -> list[Notice]:
    parts = [
        f"{counted(int(rows.sum()), 'row')} with {cause}" for cause, rows in causes.items() if rows.any()
    ]
    return [about_rows("dropped_rows", f"Dropped {' and '.join(parts)}.", dropped)] if parts else []


def capped_warnings(data: Dataset, column: str | None) -> list[Notice]:
    """If the fit's cap on a row's weight, with its copies', removes much of the total."""
    if column is None:
        return []
    given = np.bincount(distinct_rows(data).place, data.weight).astype(float)
    capped = truncated(given)
    capped = capped * given.min() / capped.min()  # on the given scale: the lightest row is never capped
    removed = 1 - capped.sum() / given.sum()
    if removed < _MUCH_WEIGHT:
        return []
    message = (
        f"The weights in {shown(column)} are very uneven. No row may count for over {len(given) ** 0.5:.3g} "
        f"times the mean, which removed {removed:.0%} of the total weight. "
        "Answers follow the heaviest rows less than their weights ask."
    )
    return [Notice(code="capped_weights", message=message)]
