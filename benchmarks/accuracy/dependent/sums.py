"""How often the 90% range of a sum holds it, on the real tables that have one row per series and step."""

from collections.abc import Iterable, Iterator
from statistics import fmean

import numpy as np
import pandas as pd

from benchmarks.accuracy.dependent.truth import ENDS, SUMMED_STEPS
from benchmarks.command import header, row
from benchmarks.datasets import Table
from benchmarks.protocol import splits
from qgp import QuantileGP


def _held(model: QuantileGP, test: Table, key: pd.Series) -> list[bool]:
    """For each value of `key`, whether its rows' sum is in its range."""
    keys, ends = model.totals(test.x.assign(_key=key), ENDS, by="_key")
    sums = np.bincount(key, test.y)[np.array(keys, int)]
    return list((ends[:, 0] <= sums) & (sums <= ends[:, 1]))


def judge(table: Table) -> tuple[list[bool], list[bool]]:
    """Whether each sum was held: of a series' runs of `SUMMED_STEPS`, and of all series at each step."""
    time, group = table.design.time, table.design.group
    over_time, across_series = [], []
    for known, test in splits(table):
        model = QuantileGP(time=time, group=group).fit(known.x, known.y)
        step = test.x.groupby(time).ngroup()
        runs = [step // SUMMED_STEPS, group] if group else step // SUMMED_STEPS
        over_time += _held(model, test, test.x.groupby(runs).ngroup())
        if group:
            across_series += _held(model, test, step)
    return over_time, across_series


def page(tables: Iterable[Table]) -> Iterator[str]:
    yield header("Table", "Over time (sums)", "Across series (sums)")
    found = []
    for table in tables:
        if table.design.season:
            found.append(judge(table))
            yield row(
                table.name, *(f"{fmean(held):.1%} ({len(held)})" if held else "–" for held in found[-1])
            )
    means = ([fmean(held) for held in column if held] for column in zip(*found, strict=True))
    yield row("**Mean**", *(f"**{fmean(shares):.1%}**" if shares else "–" for shares in means))
