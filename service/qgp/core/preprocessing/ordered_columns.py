"""The columns that y is known to rise or fall with, turned so that it rises with each."""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Dataset, Floats, Ints
from qgp.core.numerics.arrays import are_indices, have_length
from qgp.core.preprocessing.basis import KNOT_ROWS, PiecewiseLinear
from qgp.core.state import stored

_SEGMENTS = 12  # of a column, between its quantiles


@stored("ordered_columns")
@dataclass(frozen=True)
class OrderedColumns:
    """A row's *cells* are those of x at these `places`, times the `signs`, with the `medians` for gaps.

    ramps: rising functions of the cells. Those of a column sum to the mean of its standard score and its
        rank on that scale, and go on beyond its ends for as far again as its range.
    """

    places: Ints
    signs: Ints
    medians: Floats
    ramps: PiecewiseLinear

    @classmethod
    def of(cls, data: Dataset) -> "OrderedColumns":
        """Of shuffled rows."""
        places = np.array(data.roles.ordered)
        signs = np.where(np.isin(places, data.roles.increasing), 1, -1)
        cells = signs * data.x[:KNOT_ROWS, places]
        medians = np.nanmedian(np.where(np.isnan(cells).all(axis=0), 0, cells), axis=0)
        return cls(places, signs, medians, _ramps(np.where(np.isnan(cells), medians, cells)))

    def cells(self, x: Floats) -> Floats:
        """(n, columns)."""
        cells = self.signs * x[:, self.places]
        return np.where(np.isnan(cells), self.medians, cells)

    def with_gaps_of(self, x: Floats, cells: Floats) -> Floats:
        """Other `cells` (n, k, columns) for each row of x, but for those that it lacks."""
        return np.where(np.isnan(x[:, None, self.places]), self.medians, cells)

    def rows(self, x: Floats, cells: Floats) -> Floats:
        """Each row of x with each of its `cells` (n, k, columns), as (n, k, d). Its gaps stay."""
        rows = x[:, None].repeat(cells.shape[1], axis=1)
        rows[..., self.places] = np.where(np.isnan(rows[..., self.places]), np.nan, self.signs * cells)
        return rows

    def blanked(self, x: Floats) -> Floats:
        """With 0 for every cell that is there. Whatever depends on this alone cannot break the order."""
        return self.rows(x, np.zeros((len(x), 1, len(self.places))))[:, 0]

    @property
    def membership(self) -> Floats:
        """(ramps, columns), 1 where a ramp is of that column."""
        return np.eye(len(self.places))[self.ramps.column]

    def is_sound(self) -> bool:
        count = len(self.places)
        return have_length(count, self.signs, self.medians) and are_indices(self.ramps.column, count)


def _ramps(cells: Floats) -> PiecewiseLinear:
    ramps = PiecewiseLinear.fit(cells, _SEGMENTS)
    column, reach = ramps.column, np.ptp(cells, axis=0)[ramps.column]
    of_score = 1 / cells.std(axis=0)[column]
    of_rank = np.sqrt(12) / (np.bincount(column)[column] * (ramps.end - ramps.start))
    start = ramps.start - reach * (np.diff(column, prepend=-1) != 0)
    end = ramps.end + reach * (np.diff(column, append=-1) != 0)
    return replace(ramps, start=start, end=end, slope=(of_score + of_rank) / 2)
