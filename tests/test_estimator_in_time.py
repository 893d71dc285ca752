"""`observe`, a plan and the backtest, for the ways in which people write their time and their series."""

import pickle

import numpy as np
import pandas as pd
import pytest

import qgp

pytestmark = pytest.mark.filterwarnings("ignore::qgp.EstimatorWarning")

STEP = np.arange(72)
NOISE = np.random.default_rng(0).normal(0, 0.3, len(STEP))
MONTHS = pd.date_range("2018-01-01", periods=len(STEP), freq="MS")
TIMES = {
    "packed": {"period": MONTHS.year * 100 + MONTHS.month},
    "parts": {"year": MONTHS.year, "month": MONTHS.month},
    "tenths": {"t": (STEP / 10).round(1)},
    # The clocks change among the observed rows, whose last offset the forecast keeps.
    "zoned": {"at": pd.date_range("2024-03-28 17:00", periods=len(STEP), freq="h", tz="Europe/Berlin")},
}


@pytest.mark.parametrize("form", TIMES)
def test_a_plan_is_matched_by_its_moments_however_they_are_written(form):
    X = pd.DataFrame(TIMES[form]).assign(offer=STEP % 5 == 0, shelf=np.where(STEP % 3, "low", "high"))
    y = 10 + 5 * X.offer + NOISE
    fitted = qgp.QuantileGP(time=[*TIMES[form]]).fit(X[:55], y[:55]).observe(X[55:60], y[55:60])
    x, medians = fitted.forecast(12, X=X[::-1])
    np.testing.assert_allclose(medians, fitted.predict(X[60:]))
    np.testing.assert_allclose(medians, fitted.predict(x))
    np.testing.assert_allclose(medians, y[60:], atol=1.5)
    held_out = fitted.backtest()
    assert set(held_out.x) == set(X)
    np.testing.assert_allclose(fitted.predict(held_out.x), held_out.y, atol=1.5)


def test_a_row_id_corrects_one_of_a_moments_rows():
    X, y = np.c_[STEP // 2, STEP + 1000], 10 + NOISE
    fitted = qgp.QuantileGP(time=0, row_id=1).fit(X[:60], y[:60])
    right = pickle.loads(pickle.dumps(fitted)).observe(X[60:], y[60:])
    fitted.observe(X[60:], np.r_[y[60:-1], 99]).observe(X[-1:], y[-1:])
    assert fitted.outcomes_ == right.outcomes_ == 12
    np.testing.assert_allclose(fitted.forecast(2).quantiles, right.forecast(2).quantiles)


def test_a_log_is_observed_as_its_whole_steps():
    X, y = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=200)}), 1 + np.arange(200) % 3
    fitted = qgp.QuantileGP(time="day", sum_to="P1W").fit(X[:175], y[:175])
    for start in range(175, 200, 5):
        fitted = pickle.loads(pickle.dumps(fitted.observe(X[start : start + 5], y[start : start + 5])))
    x, medians = fitted.forecast(1)
    assert (fitted.outcomes_, x) == (3, {"day": ["2024-07-15"]})
    np.testing.assert_allclose(medians, 14, atol=1.5)


def test_series_and_weights_may_come_apart():
    X, y, shop = STEP[:, None] // 2, 10 + 20 * (STEP % 2) + NOISE, np.array(["a", "b"])[STEP % 2]
    fitted = qgp.QuantileGP(time=0).fit(X[:60], y[:60], np.full(60, 2), shop[:60])
    x, medians = fitted.observe(X[60:], y[60:], np.full(12, 2), shop[60:]).forecast(1)
    assert list(x.values()) == [[36, 36], ["a", "b"]]
    np.testing.assert_allclose(medians, [10, 30], atol=1)


def test_a_model_with_no_time_cannot_observe():
    with pytest.raises(qgp.InputError, match="needs a model with a time"):
        qgp.QuantileGP("qgp").fit(STEP[:, None], NOISE).observe([[72]], [0])
