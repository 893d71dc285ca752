"""Draws of forecast errors that go together over time and across series."""

from dataclasses import replace

import numpy as np

from qgp.core.data import Floats
from qgp.core.series.config import SeriesConfig
from qgp.core.series.effects import Effects
from qgp.core.series.history import blocks_of, chunks
from qgp.core.series.kalman import Filter
from qgp.core.series.panel import Panel
from qgp.core.series.posterior import Posterior, triangle_places
from qgp.core.series.terms import Terms

CHUNK_ROWS = 2000


def fit_loadings(panel: Panel, shocks: Floats, config: SeriesConfig) -> Floats:
    """(series + 1, factors): how much of each series' shock at a moment comes from factors common to all.

    The last row is a new series'. shocks: (n,), the errors one step ahead.
    """
    count = int(panel.series.max()) + 1
    moments, place = np.unique(panel.time, return_inverse=True)
    width = min(len(moments), max(len(moments) // 2, 60), max(4_000_000 // count, 10))
    place = place - (len(moments) - width)
    recent = (place >= 0) & (np.diff(panel.series, prepend=-1) == 0)
    table, seen = np.zeros((count, width)), np.zeros((count, width))
    table[panel.series[recent], place[recent]] = np.clip(shocks[recent], -4, 4)
    seen[panel.series[recent], place[recent]] = 1
    if count == 1 or seen.sum(axis=0).max() < 2:
        return np.zeros((count + 1, 0))
    table /= np.maximum(np.linalg.norm(table, axis=1, keepdims=True), 1e-12)

    vectors, values, _ = np.linalg.svd(table, full_matrices=False)
    factors = min(config.common_factors, len(values))
    # Chance alone gives eigenvalues up to about (1 + √(count / width))²; these are what is left of them.
    power = values[:factors] ** 2
    rest = (np.sum(values**2) - np.cumsum(power)) / np.maximum(count - 1 - np.arange(factors), 1)
    loadings = vectors[:, :factors] * np.sqrt(np.maximum(power - rest * (1 + count / width), 0))
    loadings /= np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True), 1)
    return np.vstack([loadings, loadings.mean(axis=0)])


def draw_scores(
    panel: Panel,
    terms: Terms,
    effects: Effects,
    posterior: Posterior,
    loadings: Floats,
    count: int,
    rng: np.random.Generator,
) -> Floats:
    """(n, count) standard normal draws. Each series' filter runs on, fed shocks in place of values."""
    series = panel.series % len(posterior.last)
    order = np.lexsort((panel.time, series))
    panel = replace(panel, series=series).take(order)
    moments, moment = np.unique(panel.time, return_inverse=True)
    # A series meets the factors once per moment, so that its own shocks stay independent.
    first = (np.diff(panel.series, prepend=-1) != 0) | (np.diff(moment, prepend=-1) != 0)
    exposure = loadings[panel.series] * first[:, None]
    scores = rng.standard_normal((len(panel), count))
    scores *= np.sqrt(np.maximum(1 - (exposure**2).sum(axis=1), 0))[:, None]
    for column in exposure.T:
        scores += column[:, None] * rng.standard_normal((len(moments), count))[moment]
    coefficients = rng.standard_normal((len(posterior.coefficients), count))

    for chunk in chunks(panel.series, CHUNK_ROWS):
        rows, part = panel.take(chunk), scores[chunk]
        codes, local = np.unique(rows.series, return_inverse=True)
        state = Filter(posterior.variances[codes], count)
        state.explained[:] = posterior.explained[codes][:, triangle_places(len(terms.rates))]
        noise = posterior.noise[rows.series]
        basis, columns = terms.basis(rows), effects.columns(rows)
        for block in blocks_of(rows.time, local, basis, terms.rates, posterior.last[codes]):
            block.scatter(state.simulate(block, block.gather(noise, 1.0), block.gather(part)), part)
        part += posterior.doubt(rows.series, columns) @ coefficients
        scores[chunk] = part / np.sqrt(posterior.moments(rows, basis, columns, terms.rates).variance)[:, None]
    return scores[np.argsort(order)]
