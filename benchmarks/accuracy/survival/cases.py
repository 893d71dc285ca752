"""Simulated tables whose true quantiles are known, each with a way in which its rows are cut off."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from qgp.core.data import Floats

_COLUMNS, _NEW_ROWS = 4, 4000
_VISITS = 5  # of each patient
_SHOPS, _DAYS_AHEAD = 10, 14

Quantile = Callable[[Floats, Floats], Floats]
"""From x (n, d) and levels (n or 1, k) to quantiles (n, k)."""


@dataclass(frozen=True)
class Sample:
    """Training rows with their true `y`, the `new` rows to ask about, and those rows' true `quantile`.

    limit: (n,), proportional to the value at which each y is cut off. roles: parameters of the estimator.
    """

    x: Floats
    y: Floats
    limit: Floats
    new: Floats
    quantile: Quantile
    roles: dict[str, Any] = field(default_factory=dict)


def _normal(levels: Floats) -> Floats:
    return np.asarray(stats.norm.ppf(levels))


def _independent(quantile: Quantile, limit: Quantile, rng: np.random.Generator, rows: int) -> Sample:
    x, new = rng.random((rows, _COLUMNS)), rng.random((_NEW_ROWS, _COLUMNS))
    y, ends = quantile(x, rng.random((rows, 1))), limit(x, rng.random((rows, 1)))
    return Sample(x, y[:, 0], ends[:, 0], new, quantile)


def _demand(x: Floats) -> Floats:
    return np.exp(1.5 + 2 * x[:, :1] + 0.5 * (x[:, 1:2] > 0.7))


def _patients(rng: np.random.Generator, rows: int) -> Sample:
    """Each patient has a frailty of their own. The new rows are of new patients."""
    frailty, noise = 0.5, 0.4
    patient = np.arange(rows) // _VISITS
    x = np.c_[patient, rng.random(rows)[patient], rng.random(rows)]
    y = np.exp(x[:, 1] + x[:, 2] + rng.normal(0, frailty, rows)[patient] + rng.normal(0, noise, rows))
    new = np.c_[rows + np.arange(_NEW_ROWS), rng.random((_NEW_ROWS, 2))]

    def quantile(x: Floats, levels: Floats) -> Floats:
        return np.asarray(np.exp(x[:, 1:2] + x[:, 2:3] + np.hypot(frailty, noise) * _normal(levels)))

    return Sample(x, y, rng.exponential(size=rows), new, quantile, {"group": 0})


def _shops(rng: np.random.Generator, rows: int) -> Sample:
    """Each shop's demand wanders and has a weekly cycle, which its stock ignores. The new rows come later."""
    drift, noise, days = 0.04, 0.2, rows // _SHOPS
    level = rng.normal(3, 0.3, (_SHOPS, 1)) + rng.normal(0, drift, (_SHOPS, days)).cumsum(axis=1)

    def table(moments: Floats) -> Floats:
        return np.column_stack([np.arange(_SHOPS).repeat(len(moments)), np.tile(moments, _SHOPS)])

    def cycle(day: Floats) -> Floats:
        return np.asarray(0.2 * np.sin(2 * np.pi * day / 7))

    def quantile(x: Floats, levels: Floats) -> Floats:
        shop, day = x[:, :1].astype(int), x[:, 1:]
        deviation = np.sqrt(noise**2 + drift**2 * (day - days + 1))
        return np.asarray(np.exp(level[shop, -1] + cycle(day) + deviation * _normal(levels)))

    x, new = table(np.arange(float(days))), table(days + np.arange(float(_DAYS_AHEAD)))
    y = np.exp(level.ravel() + cycle(x[:, 1]) + rng.normal(0, noise, len(x)))
    stock = np.exp(level.ravel() + rng.normal(0, 0.2, len(x)))
    return Sample(x, y, stock, new, quantile, {"group": 0, "time": 1, "horizon": _DAYS_AHEAD})


def _tickets(rng: np.random.Generator, rows: int) -> Sample:
    """The table is drawn up at time 1, so the latest tickets are all still open. The new rows come later."""
    x = rng.random((rows, 3))
    new = np.c_[1 + rng.random(_NEW_ROWS) / 10, rng.random((_NEW_ROWS, 2))]

    def quantile(x: Floats, levels: Floats) -> Floats:
        return np.asarray(np.exp(x[:, 1:2] + 0.7 * _normal(levels)))

    return Sample(x, quantile(x, rng.random((rows, 1)))[:, 0], 1 - x[:, 0], new, quantile, {"time": 0})


CASES: dict[str, Callable[[np.random.Generator, int], Sample]] = {
    "log-normal": partial(
        _independent,
        lambda x, u: np.exp(x[:, :1] + np.sin(5 * x[:, 1:2]) / 2 + 0.5 * _normal(u)),
        lambda _, u: -np.log1p(-u),
    ),
    "weibull": partial(
        _independent,
        lambda x, u: np.exp(1.5 * x[:, :1] - x[:, 1:2]) * (-np.log1p(-u)) ** (1 / 1.5),
        lambda _, u: u,
    ),
    "interaction": partial(
        _independent,
        lambda x, u: 10 + 12 * (x[:, :1] - 0.5) * (x[:, 1:2] - 0.5) + (0.3 + x[:, 2:3]) * _normal(u),
        lambda _, u: 1 + 0.2 * _normal(u),
    ),
    "counts": partial(
        _independent, lambda x, u: stats.poisson.ppf(u, _demand(x)), lambda x, u: _demand(x) * (0.6 + u)
    ),
    "patients": _patients,
    "shops": _shops,
    "tickets": _tickets,
}
