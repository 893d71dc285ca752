"""Patterns that tuning alone would miss, and tables that must not set off their tests."""

from dataclasses import replace

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from qgp.core.data import Dataset, Roles
from qgp.core.preprocessing.derived import find_derived
from qgp.core.preprocessing.encoding import FLAGS
from qgp.core.scoring.diagnostics import TAU
from qgp.core.scoring.scores import pinball_loss
from tests.core.small import trained

NOISE_FLOOR = 0.227  # the mean pinball loss, at TAU, of a standard normal's own quantiles


def loss(predictor, x, y):
    return pinball_loss(y[:, None], predictor.predict(x).quantiles(TAU), TAU).mean()


def days(first, last):
    return np.arange(np.datetime64(first), np.datetime64(last))


def dated(dates, y):
    return Dataset(dates.astype(float)[:, None], y, np.ones(len(y)), np.zeros(1, int), Roles(dates=(0,)))


def test_a_fast_wave_that_grows_is_followed():
    x = np.linspace(0, 100, 100)
    predictor = trained("auto", Dataset.of(x, x * np.sin(x))).predictor
    assert predictor.predict(np.array([[77.0]])).quantiles([0.5]) == pytest.approx(77 * np.sin(77), abs=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("period", [7, 24])
def test_a_pattern_on_the_row_number_reaches_the_noise_floor(period, rng):
    index = rng.permutation(1400)
    y = 3 * rng.normal(size=period)[index % period] + rng.normal(size=1400)
    predictor = trained("auto", Dataset.of(index[:700], y[:700])).predictor
    assert loss(predictor, index[700:, None] * 1.0, y[700:]) < 1.15 * NOISE_FLOOR


@pytest.mark.slow
def test_the_first_and_last_of_a_month_and_a_holiday_are_found(rng):
    dates = days("2021-01-01", "2024-01-01")
    is_first, is_last = (np.char.endswith((dates + ahead).astype(str), "-01") for ahead in (0, 1))
    y = 60 * is_first + 30 * is_last - 50 * np.char.endswith(dates.astype(str), "07-14")
    predictor = trained("auto", dated(dates, 100 + y + 3 * rng.normal(size=len(y)))).predictor
    asked = np.array(["2024-03-01", "2024-02-29", "2024-02-28", "2024-07-14"], "datetime64[D]")
    medians = predictor.predict(asked.astype(float)[:, None]).quantiles([0.5])[:, 0]
    assert medians == pytest.approx([160, 130, 100, 50], abs=6)


@pytest.mark.slow
def test_a_small_peak_under_a_large_baseline_is_read_from_a_spectrum(rng):
    channel, (level, slope, peak) = np.linspace(-1, 1, 60), rng.normal(size=(3, 600, 1))
    x = (
        level
        + 0.3 * slope * channel
        + 0.01 * peak * np.exp(-20 * channel**2)
        + 1e-4 * rng.normal(size=(600, 60))
    )
    y = 10 * peak[:, 0] + rng.normal(size=600)
    assert (
        loss(trained("auto", Dataset.of(x[:150], y[:150])).predictor, x[150:], y[150:]) < 1.15 * NOISE_FLOOR
    )


def trips(rng, rows):
    """Each starts anywhere and ends nearby, on either side. A few starts are negated or missing."""
    start, length = rng.uniform(10, 30, rows), rng.uniform(-0.1, 0.1, rows)
    x = np.c_[start, rng.normal(size=rows), start + length]
    x[: rows // 200, 0] *= -1
    x[rows // 200 : rows // 100, 0] = np.nan
    return x, 20 + 100 * np.abs(length) + x[:, 1] + rng.normal(size=rows)


@pytest.mark.slow
def test_the_length_of_a_trip_is_read_from_its_two_ends(rng):
    x, y = trips(rng, 1200)
    assert loss(trained("auto", Dataset.of(x[:600], y[:600])).predictor, x[600:], y[600:]) < 1.1 * NOISE_FLOOR


def test_a_difference_is_the_same_in_any_units_and_beside_a_wild_row(rng):
    x, y = trips(rng, 600)
    x[-1] = 1e300
    converted = x * [1, 1, 69] + [0, 0, 5000]
    ((plain,), _), ((other,), _) = (find_derived(Dataset.of(each, y)) for each in (x, converted))
    assert other(converted) == pytest.approx(plain(x), abs=1e-5, nan_ok=True)


@pytest.mark.parametrize("apart", [0, 0.01])
def test_twins_whose_difference_says_nothing_get_no_column(apart, rng):
    first = rng.normal(size=1000)
    x = np.c_[first, 2.54 * first + apart * rng.normal(size=1000)]
    assert find_derived(Dataset.of(x, np.exp(first) + rng.normal(size=1000))) == ((), [])


@pytest.mark.slow
def test_y_over_many_decades_is_fitted_as_well_as_its_log(rng):
    u = rng.random((1300, 1))
    log_y = 6 * u[:, 0] + 0.2 * rng.normal(size=1300)
    quantiles = (
        trained("auto", Dataset.of(u[:300], 10 ** log_y[:300])).predictor.predict(u[300:]).quantiles(TAU)
    )
    assert pinball_loss(log_y[300:, None], np.log10(quantiles), TAU).mean() < 1.1 * 0.2 * NOISE_FLOOR


@pytest.mark.parametrize("seed", range(10))
def test_noise_steps_and_drift_give_no_derived_column(seed):
    rng, dates = np.random.default_rng(seed), days("2021-01-01", "2023-01-01")
    x = np.c_[dates.astype(float), rng.normal(size=(730, 14))]
    y = 0.2 * rng.normal(size=730).cumsum() + 3 * (x[:, 1] > 0.5) + x[:, 2] ** 2 + rng.standard_t(4, 730)
    data = Dataset(x, y, np.ones(730), np.zeros(15, int), Roles(dates=(0,)))
    assert find_derived(data) == ((), [])


@pytest.mark.slow
def test_several_pairs_of_columns_that_interact_are_each_found(rng):
    x, tables = rng.integers(5, size=(1500, 6)), rng.normal(size=(3, 5, 5))
    y = 2 * x[:, 0] + sum(table[x[:, 2 * k], x[:, 2 * k + 1]] for k, table in enumerate(tables))
    x, y = x.astype(float), y + 0.05 * rng.normal(size=1500)
    fit = trained("auto", Dataset.of(x[:500], y[:500]))
    assert loss(fit.predictor, x[500:], y[500:]) < 1.3 * 0.05 * NOISE_FLOOR


def test_the_order_of_the_rows_has_no_say(rng):
    x = np.c_[rng.normal(size=90).round(1), rng.integers(4, size=90)]
    weight = rng.uniform(0.5, 1.5, 90)
    data = Dataset(x, (x.sum(axis=1) + rng.normal(size=90)).round(), weight / weight.mean(), np.array([0, 4]))
    first, second = (trained("auto", each).predictor for each in (data, data.take(rng.permutation(90))))
    assert np.array_equal(first.predict(x).cdf(data.y), second.predict(x).cdf(data.y))


@pytest.mark.slow
def test_the_number_of_threads_has_no_say(rng):
    x = rng.uniform(-1, 1, (2600, 2))
    data = Dataset.of(x, np.sign(np.sin(9 * x[:, 0]) * np.sin(8 * x[:, 1])) + 0.8 * rng.normal(size=2600))
    answers = []
    for count in 1, 3:
        with threadpool_limits(count):
            predictor = trained("auto", data).predictor
            assert {each["num_threads"] for each in threadpool_info()} == {count}
        answers.append(predictor.predict(x[:50]).quantiles(TAU))
    assert np.array_equal(*answers)


@pytest.mark.slow
def test_among_very_many_categories_the_telling_ones_keep_their_flags(rng):
    x = rng.integers(8, size=(900, 100)) * 1.0
    y = 2 * rng.normal(size=8)[x[:, 77].astype(int)] + rng.normal(size=900)
    predictor = trained("auto", Dataset(x[:300], y[:300], np.ones(300), np.full(100, 8))).predictor
    flagged = predictor.conditional.inputs.encoder.flag_source
    assert 77 in flagged
    assert len(flagged) <= FLAGS
    assert loss(predictor, x[300:], y[300:]) < 1.1 * NOISE_FLOOR


@pytest.mark.parametrize("method", ["qgp", "hqgp", "auto"])
def test_two_huge_weights_leave_the_range_sound(method, rng):
    x, weight = rng.uniform(0, 6, 2200), np.r_[1e6, 1e6, np.ones(198)]
    y = np.sin(x) + 0.3 * rng.normal(size=2200)
    data = replace(Dataset.of(x[:200], y[:200]), weight=weight / weight.mean())
    low, high = trained(method, data).predictor.predict(x[200:, None]).quantiles([0.1, 0.9]).T
    assert np.mean((low < y[200:]) & (y[200:] < high)) == pytest.approx(0.8, abs=0.08)
