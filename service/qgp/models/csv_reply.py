"""Quantiles as CSV, beside the input columns that identify each row."""

from collections.abc import Iterator, Sequence

from qgp.errors import InputError
from qgp.models.answers import Quantiles
from qgp.tables.cells import check_cells
from qgp.tables.table import Table
from qgp.tables.writing import quantile_lines


def quantiles_csv(table: Table, answer: Quantiles, keep: Sequence[str] = ()) -> Iterator[bytes]:
    """UTF-8 chunks: the `keep` columns, then q0.1, q0.9 and so on. Errors come before the first chunk."""
    if keep and table.shape != "named":
        raise InputError("keep needs columns with names: send x as records, as columns or as a file.")
    table.require(keep)
    names = list(dict.fromkeys(table.find(name, "keep column") for name in keep))
    for name in names:
        check_cells(table, name)
    return quantile_lines(table, names, answer.tau.tolist(), answer.quantiles)
