"""Rows' weights, and the warning about rows that are left out."""

import numpy as np

from qgp.core.data import Bools, Floats
from qgp.tables.notices import Notice, about_rows, counted
from qgp.tables.parsing.numbers import read_numbers
from qgp.tables.table import Table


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
