"""What must hold of any fitted forecaster."""

import json

import numpy as np
import pytest

from qgp.core import state
from qgp.core.forecasting.forecaster import Forecaster
from tests.core.series.tools import NEW_YEAR_2018, encoded, fit, grid, panel

TAU = [0.001, 0.1, 0.5, 0.9, 0.999]


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    rows = grid(NEW_YEAR_2018 + np.arange(150), 3, dated=True)
    rows = panel(rows.time, rows.series, rng.normal(size=(450, 2)), dated=True)
    log_y = rows.series + np.sin(2 * np.pi * rows.time / 7) + 0.2 * rows.x[:, 0] + 0.2 * rng.normal(size=450)
    order = rng.permutation(450)
    return fit(rows.take(order), np.exp(log_y)[order])


@pytest.fixture(scope="module")
def later():
    """Past, present, off the grid, twice the same, absurdly far, and three rows of two new series."""
    time = NEW_YEAR_2018 + np.array([-50, 149, 150.37, 160, 160, 1e5, 151, 152, 151])
    x = np.random.default_rng(1).normal(size=(9, 2))
    x[2] = 1e6
    return panel(time, [0, 0, 2, 1, 1, 0, -1, -1, -2], x, dated=True)


def test_answers_are_finite_and_ordered_and_ignore_their_batch(model, later):
    together = model.quantiles(later, TAU).T
    for table in (together, model.forward.quantiles(TAU)):
        assert np.isfinite(table).all()
        assert (np.diff(table, axis=1) >= 0).all()
    alone = [model.quantiles(later.take(slice(row, row + 1)), TAU)[:, 0] for row in range(len(later))]
    np.testing.assert_allclose(alone, together, rtol=1e-9)


def test_joint_scores_are_standard_and_tell_new_series_apart(model, later):
    scores = model.scores(later, 5000)
    np.testing.assert_allclose(scores.std(axis=1), 1, atol=0.05)
    correlation = np.corrcoef(scores)
    assert correlation[6, 7] > 0.8
    assert abs(correlation[6, 8]) < 0.2


def test_a_stored_forecaster_gives_the_same_answers(model, later):
    loaded = state.load(Forecaster, state.dump(model.forecaster))
    assert np.array_equal(loaded.predict(encoded(later)).quantiles(TAU).T, model.quantiles(later, TAU))
    assert json.loads(json.dumps(loaded.describe()))["periods"] == [7]


def test_the_unit_and_origin_of_time_do_not_matter():
    y = np.random.default_rng(0).normal(size=80).cumsum()
    plain = fit(panel(np.arange(80)), y).quantiles(panel([80, 90]))
    moved = fit(panel(1e9 + 60 * np.arange(80)), y).quantiles(panel([1e9 + 60 * 80, 1e9 + 60 * 90]))
    np.testing.assert_allclose(moved, plain, atol=1e-4)


HARD = {
    "no noise": lambda rows, rng: rows.time * (1 + rows.series),
    "flat series": lambda rows, rng: rows.series + 1.0,
    "one nonzero": lambda rows, rng: 1.0 * (np.arange(len(rows)) == len(rows) - 1),
    "a wild value": lambda rows, rng: rng.normal(size=len(rows)) + 1e9 * (np.arange(len(rows)) == 4),
    "sizes far apart": lambda rows, rng: 1e4**rows.series * (1 + 0.01 * rng.normal(size=len(rows))),
    "explosive": lambda rows, rng: np.exp(25 * rows.time / rows.time.max()),
}


@pytest.mark.parametrize("moments", [3, 60])
@pytest.mark.parametrize("case", HARD)
def test_hard_targets_still_get_finite_answers(case, moments):
    rows = grid(np.arange(moments), 3)
    model = fit(rows, HARD[case](rows, np.random.default_rng(0)))
    later = panel([moments, 50 * moments, moments], [0, 2, -1])
    assert np.isfinite(model.quantiles(later, TAU)).all()
    assert np.isfinite(model.draws(later, 10)).all()
