"""The estimator's X, y and columns, as the tables and names that a model takes."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from qgp.errors import InputError
from qgp.estimator.conventions import DataConversionWarning
from qgp.tables import Table, from_python, is_frame
from qgp.tables.limits import UNLIMITED
from qgp.tables.notices import shown
from qgp.tables.shapes import python_column, unmasked

Columns = str | int | Sequence[str | int]


def named(columns: Sequence[str | int] | None, names: Sequence[str]) -> Any:
    if columns is None or isinstance(columns, str):
        return columns
    for column in columns:
        if isinstance(column, bool | np.bool_):
            raise InputError("Give columns by name or by position, not as a mask of booleans.")
        if not isinstance(column, str) and column not in range(-len(names), len(names)):
            raise InputError(f"X has no column at position {shown(column)}; it has {len(names):,}.")
    return [column if isinstance(column, str) else names[column] for column in columns]


def listed(columns: Any, names: Sequence[str]) -> Any:
    """The names of one column or of several."""
    return None if columns is None else named(columns if np.ndim(columns) else [columns], names)


def with_spare_column(table: Table, values: Any, argument: str) -> tuple[Table, str | None]:
    """The table with an argument's values in a further column, and its name; None if it was not given."""
    if values is None:
        return table, None
    name = argument + "_" * max(map(len, table.names)) * (argument in table.names)
    return with_column(table, name, values, argument), name


def with_column(table: Table, name: Any, values: Any, argument: str) -> Table:
    column = python_column(values)
    if len(column) != table.rows:
        raise InputError(f"{argument} has {len(column):,} values, but X has {table.rows:,} rows.")
    return replace(table, columns={**table.columns, name: column})


def as_table(X: Any) -> Table:
    """The wording of these errors is scikit-learn's, which its checks and its users look for."""
    if sparse.issparse(X):
        raise InputError("X is sparse, but QuantileGP needs dense data. Use X.toarray().")
    if not isinstance(X, list | tuple | Mapping) and not is_frame(X):
        X = unmasked(X)
        if X.dtype.kind == "c":
            raise InputError("Complex data not supported.")
        if X.ndim == 2 and not X.shape[1]:
            raise InputError(f"X has 0 feature(s) (shape={X.shape}) while a minimum of 1 is required.")
    table = from_python(X, UNLIMITED)
    if table.shape == "flat":
        raise InputError("X has one dimension. Reshape your data with X.reshape(-1, 1) if it is one feature.")
    return table


def as_target(y: Any) -> Any:
    if y is None:
        raise InputError("QuantileGP requires y to be passed, but the target y is None.")
    if isinstance(y, str):
        raise InputError(f"y is {shown(y)}, but must be the values, one for each row of X.")
    if np.shape(y := y if isinstance(y, list) else unmasked(y))[1:] == (1,):
        message = "A column-vector y was passed when a 1d array was expected."
        warnings.warn(message, DataConversionWarning, stacklevel=3)
        y = np.ravel(y)
    return python_column(y)
