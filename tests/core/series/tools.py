"""Fitting a forecaster to made-up series."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from qgp.core.data import Dataset, Roles
from qgp.core.distributions import Distribution
from qgp.core.forecasting import training
from qgp.core.forecasting.backtest import Backtest
from qgp.core.forecasting.forecaster import Forecaster
from qgp.core.run import Run
from qgp.core.series import Panel

NEW_YEAR_2018 = 17_532.0


def panel(time, series=None, x=None, dated=False):
    time = np.asarray(time, float)
    series = np.zeros(len(time), int) if series is None else np.asarray(series)
    return Panel(time, time if dated else None, series, np.zeros((len(time), 0)) if x is None else x)


def grid(time, count, dated=False):
    """`count` series at the same moments, one series after another."""
    return panel(np.tile(time, count), np.repeat(np.arange(count), len(time)), dated=dated)


def encoded(rows):
    return np.c_[rows.time, rows.series, rows.time, rows.x]


def dataset(rows, y, weight=None):
    levels = np.r_[0, rows.series.max() + 1, np.zeros(1 + rows.x.shape[1], int)]
    clock, unused = (None, (2,)) if rows.clock is None else (2, ())
    roles = Roles(time=0, group=1, clock=clock, calendar=unused)
    return Dataset(encoded(rows), y, np.ones(len(y)) if weight is None else weight, levels, roles)


@dataclass
class Fit:
    forecaster: Forecaster
    backtest: Backtest
    forward: Distribution

    def quantiles(self, rows, tau=(0.05, 0.5, 0.95)):
        """One array for each level."""
        return self.forecaster.predict(encoded(rows)).quantiles(tau).T

    def scores(self, rows, count):
        return self.forecaster.copula(encoded(rows)).draw(count, np.random.default_rng(0))

    def draws(self, rows, count=1000):
        return self.forecaster.predict(encoded(rows)).invert(special.ndtr(self.scores(rows, count)))


def fit(rows, y, weight=None, horizon=None):
    data, run = dataset(rows, y, weight), Run()
    plan = training.search(data, run)
    tested = training.fit(data, plan, horizon or np.ptp(rows.time) / 10, run)
    return Fit(tested.forecaster, tested.backtest, tested.distribution)


def rms(errors):
    return np.sqrt(np.mean(errors**2))
