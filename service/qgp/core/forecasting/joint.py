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


def _combined(first: Ints, second: Ints) -> Ints:
    """Codes from 0, which are equal where both are."""
    return labels_of(first * (np.ptp(second) + 1) + second)


@dataclass(frozen=True)
class ForecastErrors:
    """The copula of rows that lie ahead. Each series' filter runs on, fed shocks in place of values."""

    filters: Filters
    posterior: StatePosterior
    shared: SharedShocks
    panel: Panel
    levels: Ints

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
        return scores[np.argsort(order)]
