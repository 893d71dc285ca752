"""Cycles in a number column. They are too fast for tuning, which would settle on calling them noise."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, optimize

from qgp.core.config import AutoConfig
from qgp.core.data import Floats
from qgp.core.numerics.arrays import TINY, quantised
from qgp.core.preprocessing.outliers import fences
from qgp.core.state import stored

_LEAST_VALUES = 30  # the piecewise-linear basis can follow any pattern in fewer
_LEAST_TURNS = 5  # so can a kernel, with fewer turns than this in the column's range
_CELLS = 4096  # onto which an uneven column is rounded
_PADDING = 4  # so that no peak falls between two frequencies
_SEARCHES = 12  # a sharp pattern has many harmonics, which are found and passed over
_HARMONIC_TOLERANCE = 0.5  # in turns over the column's range
_BAND = 16  # independent frequencies on each side of a peak, whose median is its background


@stored("cycle")
@dataclass(frozen=True)
class Cycle:
    """The cosine and sine of column `source`, which turn once per `period` from `origin`."""

    source: int
    origin: float
    period: float

    def __call__(self, x: Floats) -> Floats:
        with np.errstate(invalid="ignore", over="ignore"):  # a cell beyond all reason counts as missing
            angle = 2 * np.pi * ((x[:, self.source] - self.origin) / self.period % 1)
        return quantised(np.column_stack([np.cos(angle), np.sin(angle)]), bits=20)


def find_cycles(source: int, column: Floats, residual: Floats, config: AutoConfig) -> list[Cycle]:
    """Peaks of the residuals' periodogram that stand far above their surroundings, the highest first."""
    values = np.unique(column[~np.isnan(column)])
    if len(values) < _LEAST_VALUES:
        return []
    low, high = fences(values, config.column_outlier_share)
    values, is_tame = values[(values >= low) & (values <= high)], (column >= low) & (column <= high)
    extent = values[-1] - values[0]
    place, left = quantised((column[is_tame] - values[0]) / extent), residual[is_tame]
    cells = int(min(np.rint(extent / np.diff(values).min()), _CELLS))

    # Values on an even grid show any cycle of two cells or more, even if many cells are empty.
    most_turns = (cells if cells < _CELLS else min(cells, len(values))) / 2

    found: list[float] = []
    for _ in range(_SEARCHES):
        left = left - left.mean()
        turns = _peak(place, left, cells, most_turns, config)
        if turns is None or len(found) == config.cycles_per_column:
            break
        # A kernel on a cycle's cosine and sine can take any shape, so its harmonics need no columns.
        if not any(abs(turns - each * round(turns / each)) < _HARMONIC_TOLERANCE for each in found):
            found.append(turns)
        left = _without_band(place, left, turns)
    return [Cycle(source, float(values[0]), float(extent / turns)) for turns in found]


def _peak(place: Floats, values: Floats, cells: int, most_turns: float, config: AutoConfig) -> float | None:
    """The turns over the unit interval of the periodogram's best peak, if chance cannot explain it."""
    size = fft.next_fast_len(_PADDING * cells, real=True)
    sums = np.bincount(np.rint(place * cells).astype(int), values)
    # For noise, this is exponential with mean 1.
    power = np.abs(fft.rfft(sums, size)) ** 2 / (values @ values + TINY)
    turns = np.arange(len(power)) * cells / size
    best = int(np.argmax(power * ((turns >= _LEAST_TURNS) & (turns <= most_turns))))
    # Steps, drift and subjects raise a whole band of frequencies, and a cycle only its own.
    band = power[np.abs(turns - turns[best]) <= _BAND]
    background = max(float(np.median(band)) / np.log(2), 1.0)
    share = 2 * power[best] / len(values)
    if power[best] / background < np.log(most_turns) + config.cycle_evidence or share < config.cycle_share:
        return None

    def amplitude(trial: float) -> float:
        return float(np.abs(values @ np.exp(2j * np.pi * trial * place)))

    bounds = turns[best] - 1 / _PADDING, turns[best] + 1 / _PADDING
    return round(float(optimize.minimize_scalar(lambda trial: -amplitude(trial), bounds=bounds).x), 4)


def _without_band(place: Floats, values: Floats, turns: float) -> Floats:
    """Less a wave whose size changes smoothly, lest its side bands pass for further cycles."""
    wave = np.exp(2j * np.pi * turns * place)[:, None] * np.polynomial.legendre.legvander(2 * place - 1, 3)
    design = np.concatenate([wave.real, wave.imag], axis=1)
    return np.asarray(values - design @ np.linalg.lstsq(design, values)[0])
