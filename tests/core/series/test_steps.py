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


HOLIDAYS = pd.offsets.CustomBusinessMonthEnd(holidays=["2018-03-30", "2021-05-31"])


def on_workdays(index):
    return pd.DatetimeIndex([pd.offsets.BDay().rollback(day) for day in index])


@pytest.mark.parametrize(
    ("frequency", "moved", "described"),
    [
        ("BME", None, "P1M"),
        ("BMS", None, "P1M"),
        ("BQE", None, "P3M"),
        ("BYE", None, "P12M"),
        ("WOM-3FRI", None, "P1M"),
        ("WOM-1MON", None, "P1M"),
        ("LWOM-THU", None, "P1M"),
        (HOLIDAYS, None, "P1M"),
        ("SMS", None, "P0.5M"),
        ("SMS-16", None, "P0.5M"),
        ("SME", None, "P0.5M"),
        ("SME", on_workdays, "P0.5M"),
        ("2W-FRI", None, "P14D"),
    ],
)
def test_moments_go_on_by_their_rule(frequency, moved, described):
    index = pd.date_range("2017-01-01", periods=84, freq=frequency)
    moments = days(moved(index) if moved else index)
    past = np.delete(moments[:60], [7])
    step = find_step(past, past)
    assert step.describe(dated=True) == described
    assert step.after(past[-1], 24).tolist() == moments[60:].tolist()
    assert step.count(past[0], past[-1]) == 59


def test_a_holiday_moves_one_moment_and_not_the_step():
    fridays = days(pd.date_range("2024-01-05", periods=14, freq="W-FRI"))
    past = np.r_[fridays[:12], fridays[12] - 1]
    assert find_step(past, past).after(past[-1], 1).tolist() == [fridays[13]]


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Europe/London", "America/New_York", "Pacific/Auckland"])
@pytest.mark.parametrize(
    ("frequency", "described"), [("D", "P1D"), ("B", "P1D"), ("W", "P7D"), ("MS", "P1M")]
)
def test_local_midnights_in_utc_keep_their_step(zone, frequency, described):
    moments = days(pd.date_range("2021-01-01", "2023-07-10", freq=frequency, tz=zone).tz_convert(None))
    step = find_step(moments[:-2], moments[:-2])
    assert step.describe(dated=True) == described
    np.testing.assert_allclose(step.after(moments[-3], 2), moments[-2:], rtol=0, atol=1e-7)
    assert (step.count(moments[:-1], moments[1:]) == 1).all()


def test_scattered_days_follow_no_rule():
    rng = np.random.default_rng(0)
    for _ in range(40):
        moments = 19_000 + np.cumsum(rng.integers(7, 50, 12)).astype(float)
        assert find_step(moments, moments) is None
