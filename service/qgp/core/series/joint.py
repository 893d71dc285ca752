"""Draws of forecast errors that go together over time and across series."""

from dataclasses import replace

import numpy as np

from qgp.core.data import Floats
from qgp.core.series.correlation import CrossCorrelation
from qgp.core.series.effects import Effects
from qgp.core.series.history import blocks_of, chunks
from qgp.core.series.kalman import Filter
from qgp.core.series.panel import NEW_SERIES, Panel
from qgp.core.series.posterior import StatePosterior, triangle_places
from qgp.core.series.terms import Terms

CHUNK_ROWS = 2000
"""Rows simulated at once, which bounds the memory that their series' filters take."""

CHUNK_STATES = 2**22
"""Numbers in the filters of one chunk. Each draw of each series has a state of its own."""


def draw_scores(
    panel: Panel,
    terms: Terms,
    effects: Effects,
    posterior: StatePosterior,
    loadings: Floats,
    count: int,
    rng: np.random.Generator,
) -> Floats:
    """(n, count) standard normal draws. Each series' filter runs on, fed shocks in place of values."""
    order = np.lexsort((panel.time, panel.series))
    series = np.unique(panel.series, return_inverse=True)[1][order]
    panel = panel.take(order).with_one_new_series()
    # A new series' first shock is its level, which is its own.
    opening = (panel.series == NEW_SERIES) & (np.diff(series, prepend=-1) != 0)
    across = CrossCorrelation.of(replace(panel, series=series))
    scores = _shocks(across, loadings[panel.series] * ~opening[:, None], count, rng)
    shared_errors = rng.standard_normal((posterior.root.shape[1], count))
    places = triangle_places(len(terms.rates))

    rows_at_once = min(CHUNK_ROWS, max(CHUNK_STATES // (len(terms.rates) * count), 1))
    for chunk in chunks(series, rows_at_once):
        rows, errors = panel.take(chunk), scores[chunk]
        _, starts, local = np.unique(series[chunk], return_index=True, return_inverse=True)
        codes = rows.series[starts]
        state = Filter(posterior.variances[codes], count)
        state.explained[:] = posterior.explained[codes][:, places]
        noise = posterior.noise[rows.series]
        basis, columns = terms.basis(rows), effects.columns(rows)
        time = np.maximum(rows.time, posterior.last[rows.series])
        for block in blocks_of(time, local, basis, terms.rates, posterior.last[codes]):
            block.scatter(state.simulate(block, block.gather(noise, 1.0), block.gather(errors)), errors)
        moments, doubt = posterior.moments(rows, basis, columns, terms.rates)
        scores[chunk] = (errors + doubt @ shared_errors) / np.sqrt(moments.variance)[:, None]
    return scores[np.argsort(order)]


def _shocks(across: CrossCorrelation, loadings: Floats, count: int, rng: np.random.Generator) -> Floats:
    """(n, count), from each row's (n, factors) loadings.

    A series meets the factors only once at each moment, so that its own shocks stay independent.
    """
    shocks = rng.standard_normal((len(loadings), count))
    loadings = loadings[across.rows]
    shocks[across.rows] *= np.sqrt(np.maximum(1 - (loadings**2).sum(axis=1, keepdims=True), 0))
    for column in loadings.T:
        factor = rng.standard_normal((across.moment.max() + 1, count))
        shocks[across.rows] += column[:, None] * factor[across.moment]
    return shocks
