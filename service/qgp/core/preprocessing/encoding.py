"""A dataset's columns as a standardised matrix with no gaps: scaled numbers, then one-hot flags."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from qgp.core.data import UNSEEN, Floats, Ints
from qgp.core.numerics.arrays import normal_scores, quantised
from qgp.core.preprocessing.outliers import fences
from qgp.core.state import stored

OUTLIER_SHARE = 0.005
"""The share of a column's values, at each end, that have no say in its range."""

FLAGS = 170
"""The flags that all categories share."""

_CHEAP_FLAGS, _CHEAP_ROWS = 400, 4000  # on so few rows they cost little, so there are more
_LEAST_FLAGS = 8  # each category may have this many, whatever the others use
_FLAG_HEIGHT = 1.4  # two levels then lie as far apart as typical values of a number column
_SHAPE_ROWS = 2000  # enough to judge a column's shape
_SHAPE_VALUES = 8  # a column with fewer distinct values has no shape to straighten
_ASINH_GAIN = 0.05  # the least rise in a column's squared correlation with its normal scores
_STRAIGHT = 2.0**20  # an asinh this many ranges wide is a straight line
_WIDTHS = 2, 1 / 2, 1 / 8, 1 / 32  # of the asinh, in mean deviations: from a slight bend to nearly a log


@stored("number_scaler")
@dataclass(frozen=True)
class NumberScaler:
    """Column j is (asinh((x − origin) / width) − centre) / spread, for x = the cell in `source[j]`.

    A missing cell counts as `fill`, and x is held within `low` and `high`.
    """

    source: Ints
    fill: Floats
    low: Floats
    high: Floats
    origin: Floats
    width: Floats
    centre: Floats
    spread: Floats

    @classmethod
    def fit(cls, x: Floats, columns: Ints) -> "NumberScaler":
        """Of those `columns` that are not constant."""
        scalings = [(j, *scaling) for j in columns if (scaling := _scaling(x[:, j]))]
        source, *rest = np.array(scalings).reshape(-1, len(fields(cls))).T.copy()
        return cls(source.astype(int), *rest)

    def __call__(self, x: Floats) -> Floats:
        cells = x.take(self.source, axis=1)
        cells = np.where(np.isnan(cells), self.fill, cells)
        cells = np.minimum(np.maximum(cells, self.low), self.high)
        return quantised((np.arcsinh((cells - self.origin) / self.width) - self.centre) / self.spread)


@stored("one_hot_encoder")
@dataclass(frozen=True)
class OneHotEncoder:
    """Number columns, then a flag of `flag_height` wherever `flag_source` holds `flag_value`: a level,
    NaN for missing, or `UNSEEN` for any level that has no flag of its own.

    ties: for each column of the result, which length scale it uses. A category's flags share one.
    """

    numbers: NumberScaler
    flag_source: Ints
    flag_value: Floats
    flag_height: float
    ties: Ints

    @classmethod
    def fit(cls, x: Floats, levels: Ints) -> "OneHotEncoder":
        numbers = NumberScaler.fit(x, np.flatnonzero(levels == 0))
        most = flags_per_category(levels, len(x))
        flags = [(j, value) for j in range(len(levels)) for value in _flagged(x[:, j], levels[j], most)]
        flag_source, flag_value = np.array(flags).reshape(-1, 2).T.copy()
        count = len(numbers.source)
        of_flags = count + np.unique(flag_source, return_inverse=True)[1]
        ties = np.r_[np.arange(count), of_flags] if count or flags else np.zeros(1, int)
        return cls(numbers, flag_source.astype(int), flag_value, _FLAG_HEIGHT, ties)

    @cached_property
    def _runs(self) -> tuple[Ints, Ints, Ints]:
        """Where each column's run of flags starts, which flags are for other levels, and their runs."""
        _, starts, run = np.unique(self.flag_source, return_index=True, return_inverse=True)
        other = np.flatnonzero(self.flag_value == UNSEEN)
        return starts, other, run[other]

    def __call__(self, x: Floats) -> Floats:
        """With nothing to encode, this is one column of zeros, so that later steps need no empty case."""
        if not len(self.flag_source):
            return self.numbers(x) if len(self.numbers.source) else np.zeros((len(x), 1))
        cells = x.take(self.flag_source, axis=1)
        flags = (cells == self.flag_value) | (np.isnan(cells) & np.isnan(self.flag_value))
        starts, other, run = self._runs
        flags[:, other] = False
        flags[:, other] = ~np.logical_or.reduceat(flags, starts, axis=1)[:, run]
        return np.concatenate([self.numbers(x), flags * self.flag_height], axis=1)

    def with_all_flags(self, row: Floats) -> Floats:
        """An encoded row (width,) as a matrix (1, width), with every flag raised."""
        is_number = np.arange(len(row)) < len(row) - len(self.flag_source)
        return np.where(is_number, row, self.flag_height)[None]


def flags_per_category(levels: Ints, rows: int) -> int:
    """The most flags that each category may have, if all are to stay within their shared budget."""
    budget = _CHEAP_FLAGS if rows <= _CHEAP_ROWS else FLAGS
    allowances = np.arange(_LEAST_FLAGS, budget + 1)
    used = np.minimum(levels[levels > _LEAST_FLAGS], allowances[:, None]).sum(axis=1)
    return int(allowances[used <= budget].max(initial=_LEAST_FLAGS))


def _flagged(column: Floats, levels: int, most: int) -> list[float]:
    """The commonest levels that occur more than once, then `UNSEEN`; and NaN if cells are missing."""
    missing = np.isnan(column)
    flagged = [np.nan] if missing.any() and not missing.all() else []
    if levels:
        counts = np.bincount(column[~missing].astype(int), minlength=levels)
        common = np.argsort(-counts, kind="stable")[:most]
        flagged += [float(code) for code in common if 1 < counts[code] < len(column)] + [UNSEEN]
    return flagged


def _scaling(column: Floats) -> tuple[float, ...] | None:
    """The fields of `NumberScaler` for one column, unless it is constant. Wild values have no say in them."""
    cells = column[~np.isnan(column)]
    if not len(cells) or cells.min() == cells.max():
        return None
    low, high = fences(cells, OUTLIER_SHARE)
    tame = cells[(cells >= low) & (cells <= high)]
    least, median, most = float(tame.min()), float(np.median(tame)), float(tame.max())
    extent = most - least
    sample = tame[:_SHAPE_ROWS]
    bend = _best_asinh(sample if np.ptp(sample) else tame, (least, median, most))
    origin, width = bend or (median, extent * _STRAIGHT)
    bent = np.arcsinh((tame - origin) / width)
    return median, least - extent, most + extent, origin, width, bent.mean(), bent.std()


def _best_asinh(sample: Floats, origins: tuple[float, float, float]) -> tuple[float, float] | None:
    """The origin and width of the asinh that makes the sample most nearly normal, if that gains much.

    origins: the column's least value, median and greatest value.
    """
    if len(np.unique(sample)) < _SHAPE_VALUES:
        return None
    scores = normal_scores(sample)
    scores -= scores.mean()
    centred = sample - origins[1]
    deviation = float(np.abs(centred).mean())
    origin = np.repeat(origins, len(_WIDTHS))
    width = deviation * np.tile(_WIDTHS, len(origins))
    trials = np.c_[centred / deviation, np.arcsinh((sample[:, None] - origin) / width)]
    trials -= trials.mean(axis=0)
    squared_correlation = (scores @ trials) ** 2 / ((trials**2).sum(axis=0) * (scores @ scores))
    misfit = quantised(1 - squared_correlation)
    best = int(np.argmin(misfit[1:]))
    if misfit[0] - misfit[1 + best] < _ASINH_GAIN:
        return None
    return float(origin[best]), float(width[best])
