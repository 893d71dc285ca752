import numpy as np
import pytest

from qgp.core.series.seasons import find_periods
from qgp.core.series.timeline import Timeline
from tests.core.series.tools import NEW_YEAR_2018, grid, panel


def periods_of(rows, y):
    return find_periods(rows, y, Timeline.of(rows))


@pytest.mark.parametrize(("period", "count"), [(4, 40), (5, 100), (7, 70), (12, 72), (15, 300), (24, 500)])
def test_a_season_of_any_shape_is_found(period, count):
    rng = np.random.default_rng(period)
    y = np.resize(2 * rng.normal(size=period), count) + 0.3 * rng.normal(size=count).cumsum()
    assert periods_of(panel(np.arange(count)), y) == pytest.approx((period,))


def test_two_seasons_are_found_in_the_users_units():
    hours = np.arange(1500)
    y = (
        np.sin(2 * np.pi * hours / 24)
        + 1.5 * (hours % 168 >= 120)
        + np.random.default_rng(0).normal(size=1500)
    )
    assert periods_of(panel(3600 * hours), y) == pytest.approx((86_400, 7 * 86_400))


def test_a_period_is_found_among_odd_times():
    rng = np.random.default_rng(0)
    time = np.sort(rng.uniform(0, 400, 600))
    y = np.sin(2 * np.pi * time / 17.3) + 0.5 * rng.normal(size=600)
    assert periods_of(panel(time), y) == pytest.approx((17.3,), rel=0.01)


def test_dates_get_the_calendars_periods_and_any_other():
    days = np.arange(900)
    y = np.sin(2 * np.pi * days / 29.53) + np.random.default_rng(0).normal(size=900)
    found = periods_of(panel(NEW_YEAR_2018 + days, dated=True), y)
    assert found == pytest.approx((7, 29.53, 365.2425), rel=0.005)


@pytest.mark.parametrize("count", [1, 20])
def test_wandering_is_seldom_taken_for_a_season(count):
    false = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        y = rng.normal(size=(count, 200)).cumsum(axis=1) + rng.normal(size=200)
        false += bool(periods_of(grid(np.arange(200), count), y.ravel()))
    assert false <= 3
