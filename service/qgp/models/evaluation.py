"""Scoring answers against what happened, overall and by group."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.distributions import Distribution
from qgp.core.scores import pinball_loss
from qgp.models.chunks import level_blocks
from qgp.tables.categories import count_levels, reading_order
from qgp.tables.cells import read_cells
from qgp.tables.roles import combinations
from qgp.tables.table import Table


def read_groups(table: Table, by: str | None) -> tuple[list[str | None], Ints]:
    """The values of a column in order, numbers by size and None last, and each row's index among them."""
    if by is None:
        return [None], np.zeros(table.rows, int)
    levels, codes = count_levels(read_cells(table, table.find(by, "by column")))
    order = reading_order(levels)
    values: list[str | None] = [levels[code] for code in order]
    places = np.append(np.argsort(order), len(levels)).astype(int)  # the last is for code -1
    return values + [None] * bool((codes < 0).any()), places[codes]


def read_keys(table: Table, by: str | Sequence[str] | None) -> tuple[list[Any], Ints]:
    """As `read_groups`, for any number of columns. With several, a key is a list of their values."""
    names = [by] if isinstance(by, str) else list(by or ())
    if len(names) < 2:
        return read_groups(table, names[0] if names else None)
    table.require(names)
    columns = [read_groups(table, name) for name in names]
    first, key = combinations([codes for _, codes in columns])
    return [[values[codes[row]] for values, codes in columns] for row in first.tolist()], key


class ScoreSums:
    """Sums of each score within each group, so that no array of rows by τ is ever whole."""

    def __init__(
        self, chunks: Iterable[tuple[slice, Distribution]], y: Floats, tau: Floats, group: Ints
    ) -> None:
        self._rows = np.bincount(group)
        self._crps = np.zeros(len(self._rows))
        self._pinball, self._covered = np.zeros((2, len(self._rows), len(tau)))
        for rows, distribution in chunks:
            np.add.at(self._crps, group[rows], distribution.crps(y[rows]))
            for block in level_blocks(len(tau), len(distribution)):
                quantiles, truth = distribution.quantiles(tau[block]), y[rows, None]
                np.add.at(self._pinball[:, block], group[rows], pinball_loss(truth, quantiles, tau[block]))
                np.add.at(self._covered[:, block], group[rows], (truth <= quantiles).astype(float))

    def means(self, groups: slice) -> dict[str, Any]:
        rows = int(self._rows[groups].sum())
        return {
            "rows": rows,
            "pinball": (self._pinball[groups].sum(axis=0) / rows).tolist(),
            "coverage": (self._covered[groups].sum(axis=0) / rows).tolist(),
            "crps": float(self._crps[groups].sum() / rows),
        }


class GroupScores(Sequence[dict[str, Any]]):
    """Each group's value and means, made when it is read: as lists, all would take four times the memory."""

    def __init__(self, values: list[str | None], totals: ScoreSums, levels: int) -> None:
        self._values, self._totals = values, totals
        self.size = len(values) * (2 * levels + 2)  # in numbers

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, index: int | slice) -> Any:
        place = range(len(self))[index]
        if isinstance(place, range):
            return [self[each] for each in place]
        return {"value": self._values[place], **self._totals.means(slice(place, place + 1))}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)
