"""Draws of forecast errors that go together over time and across series.

How far they do is set so that the latest sums would have had their true variance. So where sums' ranges fail,
they widen, even if the cause is that the largest rows' own ranges are too narrow.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import optimize

from qgp.core.data import Floats, Ints
from qgp.core.numerics.arrays import TINY, labels_of
from qgp.core.series.filters import Filters
from qgp.core.series.kalman import blocks_of
from qgp.core.series.panel import NEW_SERIES, Panel, chunks
from qgp.core.series.posterior import StatePosterior
from qgp.core.state import stored

_CHUNK_ROWS = 2000  # simulated at once, which bounds the memory that their series' filters take
_CHUNK_STATES = 2**22  # numbers in the filters of one chunk; each draw of each series has a state of its own
_MOST_LASTING = 0.9  # the filters always keep some say
_PRIOR_ROOM = 15.0  # of errors that are as the filters expect, so that the first sums cannot set the share
_LARGEST_SURPRISE = 9.0  # times a sum's variance. More comes of a jump, which the level soon follows.
_PRIOR_PAIRS = 2.0  # of rows that share nothing, so that the first few outcomes cannot set a share


@stored("series_shared_shocks")
@dataclass(frozen=True)
class SharedShocks:
    """Crossed random effects: how much of a series' shock is shared by others at the same moment.

    loadings: (series + 1, factors), on shocks that all series meet.
    shares: (columns,), of the variance, for the series with one value of each of the group's columns.
    evidence: (columns + 1, columns + 2), the fading totals behind both. A model of format 2 has none.
        For the sums over all series and by each column: how far their squared errors passed those of
        independent rows, and how far they would if each of the effects had all of the variance.
    """

    loadings: Floats
    shares: Floats
    evidence: Floats = field(default_factory=lambda: np.empty((0, 0)))

    @classmethod
    def none(cls, series: int, columns: int) -> "SharedShocks":
        """Before any error is seen."""
        return cls(np.zeros((series + 1, 1)), np.zeros(columns), np.zeros((columns + 1, columns + 2)))

    def observe(
        self, errors: Floats, size: Floats, panel: Panel, levels: Ints, kept: float
    ) -> "SharedShocks":
        """After normal scores from one origin. That share of the evidence is `kept`. levels: (n, columns)."""
        if not self.evidence.size:
            return self
        moment = labels_of(panel.time)
        first = np.unique(_combined(moment, panel.series), return_index=True)[1]
        keys = [moment[first], *(_combined(moment, column)[first] for column in levels.T)]
        added = []
        for key in keys:
            part = _parts_of_sums(size[first], key)
            together = [_squared_sums(part, _combined(key, other)) for other in keys]
            added.append(np.r_[_squared_sums(part * errors[first], key), together] - part @ part)
        evidence = kept * self.evidence + np.array(added)
        excess, room = evidence[:, 0], evidence[:, 1:] + _PRIOR_PAIRS * np.eye(len(keys))
        shares = optimize.nnls(room / room.diagonal()[:, None], excess / room.diagonal())[0]
        shares /= max(shares.sum(), 1)
        return SharedShocks(np.full_like(self.loadings, np.sqrt(shares[0])), shares[1:], evidence)

    def is_sound(self) -> bool:
        """Only outcomes would reach the evidence."""
        return self.evidence.shape in ((0, 0), (len(self.shares) + 1, len(self.shares) + 2))

    def draw(self, panel: Panel, series: Ints, levels: Ints, count: int, rng: np.random.Generator) -> Floats:
        """(n, count), for rows in order. `series` tells the new ones apart.

        A series meets the others only once at each moment, so that its own shocks stay independent.
        """
        rows = replace(panel, series=series).firsts()
        moment = labels_of(panel.time[rows])
        # A new series' first shock is its level, which is its own.
        meets = ~((panel.series == NEW_SERIES) & (np.diff(series, prepend=-1) != 0))[rows, None]
        loadings = np.c_[self.loadings[panel.series[rows]], np.sqrt(self.shares) * meets] * meets
        keys = [moment] * self.loadings.shape[1]
        keys += [_combined(moment, column) for column in levels[rows].T]

        shocks = rng.standard_normal((len(series), count))
        shocks[rows] *= np.sqrt(np.maximum(1 - (loadings**2).sum(axis=1, keepdims=True), 0))
        for column, key in zip(loadings.T, keys, strict=True):
            shocks[rows] += column[:, None] * rng.standard_normal((key.max() + 1, count))[key]
        return shocks


@stored("lasting_errors")
@dataclass(frozen=True)
class LastingErrors:
    """A level that is off stays off, by more than filters that were tuned on the past expect.

    excess, room: fading totals over the sums of a series' rows from one origin: of how far their squared
    errors passed what the filters expect, and of how far they would if each series had but one error.
    """

    excess: float = 0.0
    room: float = 0.0

    @property
    def share(self) -> float:
        """Of an error's variance, for an effect that is the same in all rows of its series."""
        return float(np.clip(self.excess / (self.room + _PRIOR_ROOM), 0, _MOST_LASTING))

    def observe(
        self, errors: Floats, size: Floats, drawn: Floats, series: Ints, kept: float
    ) -> "LastingErrors":
        """After normal scores from one origin, of which the filters gave draws (n, k)."""
        part = _parts_of_sums(size, series)
        seen, most = _squared_sums(part * errors, series), _squared_sums(part, series)
        expected = float(np.mean([_squared_sums(part * each, series) for each in drawn.T]))
        seen = min(seen, _LARGEST_SURPRISE * (expected + self.share * (most - expected)))
        return LastingErrors(kept * self.excess + seen - expected, kept * self.room + most - expected)


def _parts_of_sums(size: Floats, key: Ints) -> Floats:
    """Each row's weight in the sum of those with its key, such that independent errors give a variance of 1.

    So every sum counts alike, and within it each row by the `size` of its range. A lone row is no sum.
    """
    size = size / (size.max(initial=0) or 1) * (np.bincount(key)[key] > 1)
    return np.asarray(size / np.sqrt(np.bincount(key, size**2)[key] + TINY**2))


def _squared_sums(values: Floats, key: Ints) -> float:
    return float((np.bincount(key, values) ** 2).sum())


def _combined(first: Ints, second: Ints) -> Ints:
    """Codes from 0, which are equal where both are."""
    return labels_of(first * (np.ptp(second) + 1) + second)


@dataclass(frozen=True)
class ForecastErrors:
    """The copula of rows that lie ahead. Each series' filter runs on, fed shocks in place of values.

    lasting: the share of the variance that is instead one effect for each series.
    """

    filters: Filters
    posterior: StatePosterior
    shared: SharedShocks
    panel: Panel
    levels: Ints
    lasting: float

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        if not len(self.panel):
            return np.zeros((0, count))
        panel, posterior, rates = self.filters.ahead(self.panel), self.posterior, self.filters.terms.rates
        order = np.lexsort((panel.time, panel.series))
        series = labels_of(panel.series)[order]
        panel = panel.take(order).with_one_new_series()
        scores = self.shared.draw(panel, series, self.levels[order], count, rng)
        shared_errors = rng.standard_normal((posterior.root.shape[1], count))

        for chunk in chunks(series, min(_CHUNK_ROWS, max(_CHUNK_STATES // (len(rates) * count), 1))):
            rows, errors = panel.take(chunk), scores[chunk]
            _, starts, local = np.unique(series[chunk], return_index=True, return_inverse=True)
            codes, design = rows.series[starts], self.filters.design(rows)
            state, noise = posterior.filter_of(codes, count), posterior.noise[rows.series]
            time = np.maximum(rows.time, posterior.last[rows.series])
            for block in blocks_of(time, local, design.basis, rates, posterior.last[codes]):
                block.scatter(state.simulate(block, block.gather(noise, 1.0), block.gather(errors)), errors)
            moments, doubt = posterior.moments(design)
            scores[chunk] = (errors + doubt @ shared_errors) / np.sqrt(moments.variance)[:, None]
        if self.lasting:
            first = np.flatnonzero(np.diff(series, prepend=-1))
            at_once = replace(panel.take(first), time=np.zeros(len(first)))
            effects = self.shared.draw(at_once, series[first], self.levels[order[first]], count, rng)
            scores = np.sqrt(1 - self.lasting) * scores + np.sqrt(self.lasting) * effects[series]
        return scores[np.argsort(order)]
