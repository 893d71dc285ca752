"""Answers as CSV, beside the columns that identify each row."""

from collections.abc import Iterator, Sequence

import numpy as np

from qgp.core.data import Floats
from qgp.errors import InputError
from qgp.models.answers.records import (
    Cdf,
    Explanation,
    Forecast,
    Intervals,
    Quantiles,
    Samples,
    Summary,
    Totals,
)
from qgp.tables.parsing.cells import check_cells
from qgp.tables.table import Table
from qgp.tables.writing import answer_lines, quantile_names

RowAnswer = Quantiles | Intervals | Cdf | Samples | Summary | Explanation


def answer_csv(table: Table, answer: RowAnswer, keep: Sequence[str] = ()) -> Iterator[bytes]:
    """UTF-8 chunks: the `keep` columns, or all for *, then the answer's. Errors come before the first."""
    if keep and table.shape != "named":
        raise InputError("keep needs columns with names: send x as records, as columns or as a file.")
    if "*" in keep and "*" not in table.columns:
        keep = [*(name for name in keep if name != "*"), *table.names]
    table.require(keep)
    names = list(dict.fromkeys(table.find(name, "keep column") for name in keep))
    for name in names:
        check_cells(table, name)
    return answer_lines(table, names, *_columns(answer))


def forecast_csv(answer: Forecast) -> Iterator[bytes]:
    table = Table(dict(answer.x), len(answer.quantiles))
    return answer_lines(table, list(answer.x), *_columns(answer))


def totals_csv(answer: Totals, by: Sequence[str]) -> Iterator[bytes]:
    cells = [key if isinstance(key, list) else [key] for key in answer.keys]
    table = Table({name: [key[at] for key in cells] for at, name in enumerate(by)}, len(cells))
    return answer_lines(table, list(table.names), *_columns(answer))


def _columns(answer: RowAnswer | Forecast | Totals) -> tuple[list[str], Floats]:
    """The names of the answer's columns, and their values (rows, names)."""
    match answer:
        case Quantiles() | Forecast() | Totals():
            return quantile_names(answer.tau.tolist()), answer.quantiles
        case Intervals():
            return ["lower", "median", "upper"], np.c_[answer.lower, answer.median, answer.upper]
        case Cdf():
            return ["cdf"], answer.cdf[:, None]
        case Samples():
            return [f"sample{draw + 1}" for draw in range(answer.samples.shape[1])], answer.samples
        case Summary():
            tails = [f"mean_{side}{level!r}" for side in ("below", "above") for level in answer.tau.tolist()]
            values = np.c_[answer.mean, answer.deviation, answer.mean_below, answer.mean_above]
            return ["mean", "deviation", *tails], values
        case Explanation():
            parts = ["", "_base", *(f":{name}" for name in answer.features)]
            base = np.where(np.isnan(answer.quantiles), np.nan, answer.base)
            values = np.dstack([answer.quantiles, base, answer.contributions]).reshape(len(base), -1)
            return [name + part for name in quantile_names(answer.tau.tolist()) for part in parts], values
