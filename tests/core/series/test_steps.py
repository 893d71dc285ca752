import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter

from qgp.core.series import dates, find_step


def days(index):
    return ((index - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy()


@pytest.mark.parametrize(
    "frequency", ["D", "W", "28D", "h", "15min", "s", "B", "bh", "MS", "ME", "QS", "QE", "YS"]
)
def test_the_next_moments_are_the_calendars(frequency):
    moments = days(pd.date_range("2019-01-31", periods=230, freq=frequency))
    past = np.delete(moments[:200], [5, 6, 50, 120])
    step = find_step(past, past)
    np.testing.assert_allclose(step.after(past[-1], 30), moments[200:], rtol=0, atol=1e-7)
    assert step.count(past[-1], moments[200:]).tolist() == list(range(1, 31))


def test_the_thirtieth_of_each_month_survives_february():
    moments = days(
        pd.DatetimeIndex([pd.Timestamp("2019-01-30") + pd.DateOffset(months=k) for k in range(30)])
    )
    step = find_step(moments[:14], moments[:14])
    assert step.after(moments[13], 16).tolist() == moments[14:].tolist()


@pytest.mark.parametrize(("frequency", "local"), [("D", True), ("h", False)])
def test_days_follow_the_clock_and_hours_do_not(frequency, local):
    index = pd.date_range("2021-03-01", "2021-11-20", freq=frequency, tz="Europe/Paris")
    time, clock = days(index.tz_convert(None)), days(index.tz_localize(None))
    step = find_step(time, clock)
    axis = step.axis(time, clock)
    assert step.local == local
    assert (step.count(axis[:-1], axis[1:]) == 1).all()


def test_rounded_numbers_are_regular():
    years = np.round(1990 + np.arange(100) / 12, 2)
    step = find_step(years, None)
    assert step.length == pytest.approx(1 / 12, rel=1e-3)
    assert (step.count(years[:-1], years[1:]) == 1).all()


def test_a_moment_off_the_grid_is_followed_by_the_next_tick():
    assert find_step(np.arange(0.0, 50, 5), None).after(47.0, 2).tolist() == [50, 55]


@pytest.mark.parametrize("resolution", [1e-9, 1 / 1440, 1.0])
def test_events_have_no_step(resolution):
    moments = np.round(np.random.default_rng(0).uniform(18_000, 19_000, 200) / resolution) * resolution
    assert find_step(moments, moments) is None
    assert find_step(moments, None) is None


def test_easter_agrees_with_dateutil():
    years = np.arange(1700, 2300)
    expected = [(easter(year) - pd.Timestamp(0).date()).days for year in years.tolist()]
    assert dates.easter(years - 1970).tolist() == expected
