"""Fitting the series learner to made-up series, in y's own units."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from qgp.core.data import silent
from qgp.core.ensemble.levels import SCORES
from qgp.core.series import (
    Backtest,
    Forecaster,
    Observed,
    Panel,
    SeriesConfig,
    fit_series,
    plan_backtest,
    search_series,
)

NEW_YEAR_2018 = 17_532.0


def panel(time, series=None, x=None, dated=False):
    time = np.asarray(time, float)
    series = np.zeros(len(time), int) if series is None else np.asarray(series)
    return Panel(time, time if dated else None, series, np.zeros((len(time), 0)) if x is None else x)


def grid(time, count, dated=False):
    """`count` series at the same moments, one series after another."""
    return panel(np.tile(time, count), np.repeat(np.arange(count), len(time)), dated=dated)


def at_levels(table, tau):
    return np.array([np.interp(special.ndtri(tau), SCORES, row) for row in table])


@dataclass
class Fit:
    forecaster: Forecaster
    backtest: Backtest
    forward: list
    scale: float

    def table(self, rows, candidate=0):
        return self.forecaster.candidates(rows)[candidate] * self.scale

    def quantiles(self, rows, tau=(0.05, 0.5, 0.95), candidate=0):
        """One array for each level."""
        return at_levels(self.table(rows, candidate), tau).T

    def draws(self, rows, count=1000):
        scores = self.forecaster.joint_scores(rows, count, np.random.default_rng(0))
        return np.array([np.interp(z, SCORES, row) for z, row in zip(scores, self.table(rows), strict=True)])


def fit(rows, y, weight=None, **choices):
    rng, config, scale = np.random.default_rng(0), SeriesConfig(**choices), y.std()
    backtest = plan_backtest(rows.time, rows.series, None, rng, config)
    weight = np.ones(len(y)) if weight is None else weight
    observed = Observed(rows, y / scale, weight, np.arange(len(y)))
    plan = search_series(observed, np.random.default_rng(1), silent, config)
    forecaster, forward = fit_series(
        observed, plan, backtest, SCORES, np.random.default_rng(1), silent, config
    )
    return Fit(forecaster, backtest, [table * scale for table in forward], scale)


def rms(errors):
    return np.sqrt(np.mean(errors**2))
