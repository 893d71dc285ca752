"""Training rows in the order that the filter wants, and the subsets that tuning looks at."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.series.kalman import Block, layout
from qgp.core.series.panel import Panel
from qgp.core.series.terms import Terms

RUN = 16
"""Thinning keeps rows in runs this long, so that they still show how neighbours go together."""


@dataclass(frozen=True)
class History:
    """A panel in order of series and then time. gaps: (n,), the time since the series' previous row."""

    panel: Panel
    gaps: Floats

    @classmethod
    def of(cls, panel: Panel, last: Floats | None = None) -> "History":
        """`last` (series,) is each series' moment before these rows, if there was one."""
        first = np.diff(panel.series, prepend=-1) != 0
        previous = np.roll(panel.time, 1)
        previous[first] = panel.time[first] if last is None else last[panel.series[first]]
        return cls(panel, np.maximum(panel.time - previous, 0))

    def blocks(self, terms: Terms, rows: Ints | None = None) -> Iterator[Block]:
        """The blocks of these rows, which must follow on from those that the filter has had."""
        rows = np.arange(len(self.panel)) if rows is None else rows
        for batch in batches(layout(rows, self.panel.series)):
            basis = terms.basis(self.panel.take(np.concatenate([grid.ravel() for grid in batch])))
            for grid, part in zip(batch, split(basis, batch), strict=True):
                yield Block.of(grid, self.panel.series[grid[:, 0]], self.gaps[grid], part, terms.rates)


def batches(grids: Iterator[Ints], cells: int = 5000) -> Iterator[list[Ints]]:
    """Blocks' rows in lists of about `cells` rows, whose columns are quicker to build together."""
    batch: list[Ints] = []
    size = 0
    for grid in grids:
        batch.append(grid)
        size += grid.size
        if size >= cells:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def split(columns: Floats, grids: list[Ints]) -> list[Floats]:
    parts = np.split(columns, np.cumsum([grid.size for grid in grids])[:-1])
    return [part.reshape(*grid.shape, -1) for part, grid in zip(parts, grids, strict=True)]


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


def chunks(series: Ints, rows: int) -> list[slice]:
    """Slices of whole series, of about `rows` rows each."""
    starts = np.flatnonzero(np.diff(series, prepend=-1))
    cuts = starts[np.unique(starts // rows, return_index=True)[1]]
    return [slice(start, stop) for start, stop in zip(cuts, [*cuts[1:], len(series)], strict=True)]
