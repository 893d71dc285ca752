"""Training rows in the order that the filter wants, and the subsets that tuning looks at."""

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.series.effects import Effects
from qgp.core.series.kalman import Block, layout
from qgp.core.series.panel import Panel
from qgp.core.series.terms import Terms

RUN = 16
"""Thinning keeps rows in runs this long, so that they still show how neighbours go together."""


KEPT_ROWS = 20_000
"""Up to this many rows keep their columns. More would fill the memory, so theirs are built as needed."""


class Regressors:
    """Rows, with their basis for the terms and their columns for the effects."""

    def __init__(self, panel: Panel, terms: Terms, effects: Effects) -> None:
        self.panel, self.terms, self.effects = panel, terms, effects
        self._kept = (terms.basis(panel), effects.columns(panel)) if len(panel) <= KEPT_ROWS else None

    def basis(self, rows: Ints) -> Floats:
        return self._kept[0][rows] if self._kept else self.terms.basis(self.panel.take(rows))

    def columns(self, rows: Ints) -> Floats:
        return self._kept[1][rows] if self._kept else self.effects.columns(self.panel.take(rows))


def blocks_of(
    time: Floats, series: Ints, basis: Floats, rates: Floats, last: Floats | None = None
) -> list[Block]:
    """The blocks of rows that are in order of series and then time.

    `last` (series,) is each series' moment before these rows, if a filter has had any.
    """
    first = np.diff(series, prepend=-1) != 0
    previous = np.roll(time, 1)
    previous[first] = time[first] if last is None else last[series[first]]
    gaps = np.maximum(time - previous, 0)
    return [Block.of(grid, series[grid[:, 0]], gaps[grid], basis[grid], rates) for grid in layout(series)]


def thin(series: Ints, most: int, rng: np.random.Generator) -> Ints:
    """About `most` rows of each series, or all: the latest third of them, and runs from all its past."""
    counts = np.bincount(series)
    age = np.cumsum(counts)[series] - 1 - np.arange(len(series))
    recent = most // 3
    chance = (most - recent) / np.maximum(counts - recent, 1)
    # Evenly spread runs leave no long stretch unseen, and their jitter keeps them off any one season.
    run = (age - recent) // RUN
    stretch = np.floor(run * chance[series]).astype(np.int64)
    offsets = rng.random(max(int(stretch.max()), 0) + 1)
    picked = np.ceil((stretch + offsets[np.maximum(stretch, 0)] * (1 - chance[series])) / chance[series])
    return np.flatnonzero((age < recent) | (counts[series] <= most) | (run == picked))


def chunks(series: Ints, rows: int) -> list[Ints]:
    """The rows of whole series, about `rows` at a time."""
    starts = np.flatnonzero(np.diff(series, prepend=-1))
    cuts = starts[np.unique(starts // rows, return_index=True)[1]]
    return np.split(np.arange(len(series)), cuts[1:])
