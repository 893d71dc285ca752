"""A dataset's columns as a standardised matrix with no gaps."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special, stats

from qgp.core.auto.numerics import fences, steady
from qgp.core.data import UNSEEN, Floats, Ints

_SAMPLE = 2000
_FLAG = 1.4  # two levels then lie as far apart as typical values of a standardised column
_WORTH_SQUASHING = 0.05  # the gain in squared correlation with normal scores
_STRAIGHT = 2.0**20  # a squash this wide is a straight line


@dataclass(frozen=True)
class Numbers:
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

    def __call__(self, x: Floats) -> Floats:
        cells = x.take(self.source, axis=1)
        cells = np.minimum(np.maximum(np.where(np.isnan(cells), self.fill, cells), self.low), self.high)
        return steady((np.arcsinh((cells - self.origin) / self.width) - self.centre) / self.spread)


@dataclass(frozen=True)
class Encoder:
    """Number columns, then a flag wherever `flag_source` holds `flag_value`: a level, NaN for missing,
    or `UNSEEN` for any level that has no flag of its own.

    group: for each column of the result, which length scale it uses. A category's flags share one.
    """

    numbers: Numbers
    flag_source: Ints
    flag_value: Floats
    group: Ints

    @classmethod
    def fit(cls, x: Floats, levels: Ints) -> "Encoder":
        forms = [(j, *form) for j in np.flatnonzero(levels == 0) if (form := _form(x[:, j]))]
        source, *rest = np.array(forms).reshape(-1, 8).T.copy()
        numbers = Numbers(source.astype(int), *rest)
        room = flag_room(levels, len(x))
        flags = [(j, value) for j in range(len(levels)) for value in _flagged(x[:, j], levels[j], room)]
        flag_source, flag_value = np.array(flags).reshape(-1, 2).T.copy()
        flag_group = len(source) + np.unique(flag_source, return_inverse=True)[1]
        group = np.r_[np.arange(len(source)), flag_group] if forms or flags else np.zeros(1, int)
        return cls(numbers, flag_source.astype(int), flag_value, group)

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
        return np.concatenate([self.numbers(x), flags * _FLAG], axis=1)

    def all_flags(self, row: Floats) -> Floats:
        """An encoded row (1, width), with every flag raised."""
        return np.where(np.arange(len(row)) < len(row) - len(self.flag_source), row, _FLAG)[None]


def flag_room(levels: Ints, rows: int) -> int:
    """How many flags a category may have. All share a budget, which is larger where flags cost little."""
    rooms = np.arange(8, (400 if rows <= 4000 else 170) + 1)
    used = np.minimum(levels[levels > 8], rooms[:, None]).sum(axis=1)
    return int(rooms[used <= rooms[-1]].max(initial=8))


def _flagged(column: Floats, levels: int, room: int) -> list[float]:
    """The commonest levels that occur more than once, then `UNSEEN`; and NaN if cells are missing."""
    missing = np.isnan(column)
    flagged = [np.nan] if missing.any() and not missing.all() else []
    if levels:
        counts = np.bincount(column[~missing].astype(int), minlength=levels)
        common = np.argsort(-counts, kind="stable")[:room]
        flagged += [float(code) for code in common if 1 < counts[code] < len(column)] + [UNSEEN]
    return flagged


def _form(column: Floats) -> tuple[float, ...] | None:
    """The fields of `Numbers` for one column, unless it is constant. Wild values have no say in them."""
    cells = column[~np.isnan(column)]
    if not len(cells) or cells.min() == cells.max():
        return None
    low, high = fences(cells, 0.005)
    tame = cells[(cells >= low) & (cells <= high)]
    least, most = float(tame.min()), float(tame.max())
    fill, reach = float(np.median(tame)), most - least
    sample = tame[:_SAMPLE] if np.ptp(tame[:_SAMPLE]) else tame
    origin, width = _squash(sample, least, fill, most) or (fill, reach * _STRAIGHT)
    squashed = np.arcsinh((tame - origin) / width)
    return fill, least - reach, most + reach, origin, width, squashed.mean(), squashed.std()


def _squash(sample: Floats, least: float, middle: float, most: float) -> tuple[float, float] | None:
    """The origin and width of the asinh that makes the sample most nearly normal, if that gains much."""
    if len(np.unique(sample)) < 8:
        return None
    scores = special.ndtri(stats.rankdata(sample) / (len(sample) + 1))
    scores -= scores.mean()
    spread = float(np.abs(sample - middle).mean())
    origin = np.repeat([least, middle, most], 4)
    width = spread * np.tile([2, 1 / 2, 1 / 8, 1 / 32], 3)
    trials = np.c_[(sample - middle) / spread, np.arcsinh((sample[:, None] - origin) / width)]
    trials -= trials.mean(axis=0)
    misfit = steady(1 - (scores @ trials) ** 2 / ((trials**2).sum(axis=0) * (scores @ scores)))
    best = int(np.argmin(misfit[1:]))
    if misfit[0] - misfit[1 + best] < _WORTH_SQUASHING:
        return None
    return float(origin[best]), float(width[best])
