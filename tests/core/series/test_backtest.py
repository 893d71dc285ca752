import numpy as np
import pandas as pd
import pytest

from qgp import QuantileGP
from qgp.core.forecasting.backtest import plan_backtest


def plan(time, series=None, horizon=1.0):
    series = np.zeros(len(time), int) if series is None else series
    return plan_backtest(time, series, np.ones(len(time)), horizon, (), np.random.default_rng(0))


@pytest.mark.parametrize("count", [3, 8, 30, 1000, 100_000])
def test_pairs_look_forward_a_tenth_of_the_span(count):
    time = np.random.default_rng(0).permutation(count).astype(float)
    backtest = plan(time)
    horizon = time[backtest.rows] - backtest.origin
    assert horizon.min() > 0
    assert horizon.max() >= (count - 1) / 10
    assert len(np.unique(backtest.origin[backtest.is_near])) >= min(count // 7, 240)
    assert (horizon[backtest.is_near] == 1).all()
    assert len(horizon) <= 20_000


def test_a_longer_horizon_is_reached():
    time = np.arange(100.0)
    backtest = plan(time, horizon=60.0)
    assert (time[backtest.rows] - backtest.origin).max() == 60


def test_a_series_is_forecast_only_once_it_has_begun():
    time = np.r_[np.arange(100.0), np.arange(80.0, 100)]
    series = np.repeat([0, 1], [100, 20])
    backtest = plan(time, series)
    assert backtest.origin[series[backtest.rows] == 1].min() >= 80


def test_a_launch_in_the_backtest_does_not_multiply_later_ranges(rng):
    sales = np.r_[np.zeros((300, 4)), rng.uniform(15, 25, (30, 4))]
    rows = pd.DataFrame({"day": np.arange(330).repeat(4), "shop": list("abcd") * 330})
    model = QuantileGP(time="day", group="shop", horizon=7).fit(rows, sales.ravel())
    assert model.predict(rows[-4:].assign(day=333), quantiles=[0.99]).max() < 150
