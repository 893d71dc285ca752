"""Standardising x for the paper's methods, so that no unit or offset can change a fit."""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Dataset, Floats, Ints
from qgp.core.state import stored

_FAR = 1e12  # in deviations: beyond every kernel's reach, and safe to square
_MISSING_CODE = -2.0
# Rounding hides the last bits, in which a change of unit shows. Otherwise the optimiser
# would magnify them, and stop at a slightly different model.
DECIMALS = 10


@stored("point_encoder")
@dataclass(frozen=True)
class PointEncoder:
    """Maps x (n, d) to points (n, p + q), as kernels see them: p standardised numbers, then q codes.

    Codes are only ever equal or not. That is the distance of a one-hot encoding, at the cost of one column
    however many levels there are. A missing number becomes its column's median, and sets a code if training
    had gaps there too.

    numbers, codes: the column of x behind each column of the points.
    categories: how many of `codes`, from the start, are categories; the rest mark gaps.
    centre, scale, low, high: for each of `numbers`; the last two are its standardised range.
    """

    numbers: Ints
    codes: Ints
    categories: int
    centre: Floats
    scale: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, data: Dataset) -> "PointEncoder":
        numbers, categories = np.flatnonzero(data.levels == 0), np.flatnonzero(data.levels)
        summary = np.array([_summarise(data.x[:, column]) for column in numbers]).reshape(-1, 4)
        gaps = np.array([column for column in numbers if np.isnan(data.x[:, column]).any()], int)
        return cls(numbers, np.r_[categories, gaps], len(categories), *summary.T.copy())

    def __call__(self, x: Floats) -> Floats:
        with np.errstate(over="ignore"):
            numbers = np.clip((x[:, self.numbers] - self.centre) / self.scale, -_FAR, _FAR)
        categories = np.nan_to_num(x[:, self.codes[: self.categories]], nan=_MISSING_CODE)
        gaps = np.isnan(x[:, self.codes[self.categories :]])
        return np.column_stack([np.nan_to_num(numbers).round(DECIMALS), categories, gaps])

    def within_range(self, points: Floats) -> Floats:
        numbers, codes = np.hsplit(points, [len(self.numbers)])
        return np.column_stack([np.clip(numbers, self.low, self.high), codes])


def _summarise(column: Floats) -> tuple[float, float, float, float]:
    values = column[~np.isnan(column)]
    if not len(values):
        return 0.0, 1.0, 0.0, 0.0
    # A value of the column itself can be subtracted with no rounding, however large the offset.
    centre, scale = float(np.quantile(values, 0.5, method="lower")), mean_and_deviation(values)[1]
    low, high = ((np.array([values.min(), values.max()]) - centre) / scale).round(DECIMALS)
    return centre, scale, low, high


def mean_and_deviation(values: Floats, weight: Floats | None = None) -> tuple[float, float]:
    """Taken on [0, 1] so that squares neither overflow nor vanish."""
    low, span = values.min(), np.ptp(values)
    if span == 0:
        return float(low), 1.0
    unit = (values - low) / span
    mean = np.average(unit, weights=weight)
    deviation = span * np.sqrt(np.average((unit - mean) ** 2, weights=weight))
    return float(low + span * mean), float(deviation or span)
