"""Curves are smooth where the truth is, keep a real step, and may lie along any direction."""

import numpy as np
import pytest

from qgp.core import methods
from qgp.core.data import Dataset
from qgp.core.state import dump, load
from tests.core.small import trained

CENTILES = np.array([0.023, 0.5, 0.977])


def turns(curve):
    direction = np.sign(np.diff(curve))
    return np.count_nonzero(np.diff(direction[direction != 0]))


@pytest.mark.parametrize("seed", [0, 1])
def test_a_growth_chart_does_not_ripple(seed):
    """The truth rises steeply, falls, is all but flat, and rises again. A kinked kernel turns 50 times."""
    rng = np.random.default_rng(seed)
    age = 20 * rng.random(5000) ** 1.5
    median = 15 + 3 * np.exp(-age / 2) - 4.5 * np.exp(-4 * age) + 7 / (1 + np.exp((14 - age) / 3))
    y = median * np.exp((0.08 + 0.002 * age) * rng.normal(size=5000))
    model = trained("auto", Dataset.of(age[:, None], y)).predictor
    chart = model.predict(np.linspace(0, 20, 1000)[:, None]).quantiles(CENTILES)
    assert max(map(turns, chart.T)) <= 12


def test_a_real_step_stays_sharp(rng):
    x = rng.random((1500, 1))
    model = trained("auto", Dataset.of(x, 4 * (x[:, 0] > 0.6) + rng.normal(size=1500))).predictor
    before, after = model.predict(np.array([[0.58], [0.62]])).quantiles(np.array([0.5]))[:, 0]
    assert after - before == pytest.approx(4, abs=0.6)


def is_mixed(plan):
    return "'mixed': [" in repr(dump(plan)).replace("'mixed': []", "")


def test_columns_are_mixed_where_y_follows_their_sum_and_a_stored_plan_keeps_that(rng):
    x = rng.normal(size=(900, 3))
    truth = np.sin(2 * (x[:, 0] - x[:, 1] + x[:, 2]))
    data = Dataset.of(x[:400], truth[:400] + 0.1 * rng.normal(size=400))
    plan, _ = methods.search("auto", data)
    model = methods.fit(data, load(methods.Plan, dump(plan))).predictor
    error = model.predict(x[400:]).quantiles(np.array([0.5]))[:, 0] - truth[400:]
    assert is_mixed(plan)
    assert np.abs(error).mean() < 0.04


def test_columns_that_act_alone_are_not_mixed(rng):
    x = rng.normal(size=(400, 3))
    plan, _ = methods.search("auto", Dataset.of(x, np.sin(2 * x).sum(axis=1) + 0.3 * rng.normal(size=400)))
    assert not is_mixed(plan)
