"""Draws of forecast errors that go together over time and across series."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import optimize

from qgp.core.data import Floats, Ints
from qgp.core.numerics.arrays import TINY, labels_of
from qgp.core.series.filters import Filters
from qgp.core.series.kalman import blocks_of
from qgp.core.series.panel import NEW_SERIES, Panel, chunks, sum_by
from qgp.core.series.posterior import StatePosterior
from qgp.core.state import stored

_CHUNK_ROWS = 2000  # simulated at once, which bounds the memory that their series' filters take
_CHUNK_STATES = 2**22  # numbers in the filters of one chunk; each draw of each series has a state of its own
_MOST_LASTING = 0.5  # the filters keep at least half of the say
_PRIOR_ROOM = 35.0  # of errors that are as the filters expect; about as many rows place the share to a tenth
_PRIOR_PAIRS = 2.0  # of rows that share nothing, so that the first few outcomes cannot set a share


@stored("series_shared_shocks")
@dataclass(frozen=True)
class SharedShocks:
    """Crossed random effects: how much of a series' shock is shared by others at the same moment.

    loadings: (series + 1, factors), on shocks that all series meet.
    shares: (columns,), of the variance, for the series with one value of each of the group's columns.
    evidence: (columns + 1, columns + 4), the fading sums behind both. A model of format 2 has none.
        For all series and for each column: the products of two errors that share it, the errors' squares,
        the sizes' squares, and the products of two sizes that share it and each of the others.
    """

    loadings: Floats
    shares: Floats
    evidence: Floats = field(default_factory=lambda: np.empty((0, 0)))

    @classmethod
    def none(cls, series: int, columns: int) -> "SharedShocks":
        """Before any error is seen."""
        return cls(np.zeros((series + 1, 1)), np.zeros(columns), np.zeros((columns + 1, columns + 4)))

    def observe(
        self,
        scores: Floats,
        size: Floats,
        occasion: Floats,
        series: Ints,
        levels: Ints,
        kept: float,
        weight: float = 1,
    ) -> "SharedShocks":
        """After forecasts' normal `scores`, which count by `weight`. That share of the evidence is `kept`.

        occasion: equal for forecasts of one moment from one origin. levels: (n, columns).
        The shares must give sums their true variance, so each forecast counts by its range's `size`.
        """
        if not self.evidence.size or not size.any():
            return self
        codes = labels_of(occasion)
        first = np.unique(_combined(codes, series), return_index=True)[1]
        size = size[first] / size.max()
        size /= np.sqrt(np.mean(size**2)) + TINY
        errors = size * scores[first]
        keys = [codes[first], *(_combined(codes, column)[first] for column in levels.T)]

        def between(values: Floats, key: Ints) -> float:
            """The sum of the products of two rows with one key."""
            return float((sum_by(key, values, 0) ** 2).sum() - values @ values)

        added = [
            [
                between(errors, key),
                errors @ errors,
                size @ size,
                *(between(size, _combined(key, other)) for other in keys),
            ]
            for key in keys
        ]
        evidence = kept * self.evidence + weight * np.array(added)
        products, squares, sizes = evidence[:, :3].T
        pairs = evidence[:, 3:] + _PRIOR_PAIRS * np.eye(len(keys))
        covariances = products * sizes / (squares + TINY) / pairs.diagonal()
        shares = optimize.nnls(pairs / pairs.diagonal()[:, None], covariances)[0]
        shares /= max(shares.sum(), 1)
        return SharedShocks(np.full_like(self.loadings, np.sqrt(shares[0])), shares[1:], evidence)

    def is_sound(self) -> bool:
        """Only outcomes would reach the evidence."""
        return self.evidence.shape in ((0, 0), (len(self.shares) + 1, len(self.shares) + 4))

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

    excess, room: fading sums over rows, each with the others of its series and origin: of how far their
    errors' product passed the filters' correlation, and of how far that correlation is below 1.
    """

    excess: float = 0.0
    room: float = 0.0

    @property
    def share(self) -> float:
        """Of an error's variance, for an effect that is the same in all rows of its series."""
        return float(np.clip(self.excess / (self.room + _PRIOR_ROOM), 0, _MOST_LASTING))

    def observe(self, errors: Floats, drawn: Floats, series: Ints, kept: float) -> "LastingErrors":
        """After normal scores from one origin, of which the filters gave draws (n, k)."""
        order, (_, counts) = np.argsort(series, kind="stable"), np.unique(series, return_counts=True)
        values, starts = np.c_[errors, np.ones(len(errors)), drawn][order], np.cumsum(counts) - counts
        products = np.add.reduceat(values, starts) ** 2 - np.add.reduceat(values**2, starts)
        pairs = 1 / np.maximum(counts - 1, 1) @ products
        seen, most, expected = pairs[0], pairs[1], pairs[2:].mean()
        return LastingErrors(
            float(kept * self.excess + seen - expected), float(kept * self.room + most - expected)
        )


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
    lasting: float = 0.0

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
