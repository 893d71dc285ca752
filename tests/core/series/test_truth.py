"""Forecasts of made-up series, against their known distributions."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal, stats

from qgp.core.forecasting import observing, training
from qgp.core.forecasting.correction import Corrected
from qgp.core.forecasting.joint import LastingErrors, SharedShocks
from qgp.core.run import Run
from qgp.core.series import NEW_SERIES, dates, tuning
from tests.core.series.tools import NEW_YEAR_2018, dataset, encoded, fit, grid, panel, rms

PAST, AHEAD = 500, 40
TIME = np.arange(PAST + AHEAD)
PROCESSES = {
    "walk": lambda shocks: shocks.cumsum(axis=-1),
    "autoregression": lambda shocks: signal.lfilter([1], [1, -0.8], shocks),
    "trend and season": lambda shocks: shocks + 0.05 * TIME + 3 * np.sin(2 * np.pi * TIME / 12),
}


@pytest.mark.slow
@pytest.mark.parametrize("process", PROCESSES)
def test_widths_and_sums_are_the_true_ones(process):
    widths, covered = [], []
    for seed in range(16):
        rng = np.random.default_rng(seed)
        shocks = np.hstack([np.tile(rng.normal(size=PAST), (2000, 1)), rng.normal(size=(2000, AHEAD))])
        past, futures = np.split(PROCESSES[process](shocks), [PAST], axis=1)
        model = fit(panel(TIME[:PAST]), past[0])
        low, _, high = model.quantiles(panel(TIME[PAST:]))
        widths.append((high - low) / (2 * stats.norm.ppf(0.95) * futures.std(axis=0)))
        least, most = np.quantile(model.draws(panel(TIME[PAST : PAST + 14])).sum(axis=0), [0.05, 0.95])
        sums = futures[:, :14].sum(axis=1)
        covered.append(np.mean((least < sums) & (sums < most)))
    assert np.abs(np.mean(widths, axis=0) - 1).max() < 0.15
    assert 0.86 < np.mean(covered) < 0.94


@pytest.mark.slow
def test_the_backtest_claims_the_real_loss_on_short_series():
    tau = np.array([0.1, 0.5, 0.9])

    def loss(y, quantiles):
        gaps = y[:, None] - quantiles
        return np.maximum(tau * gaps, (tau - 1) * gaps).mean()

    claimed, real = 0, 0
    for seed in range(50):
        rng = np.random.default_rng(seed)
        y = rng.normal(size=68) + 0.4 * rng.normal(size=68).cumsum()
        model = fit(panel(np.arange(60)), y[:60])
        claimed += loss(y[model.backtest.rows], model.forward.quantiles(tau))
        real += loss(y[60:], model.quantiles(panel(np.arange(60, 68)), tau).T)
    assert 0.85 < real / claimed < 1.2


def test_the_backtest_does_not_see_past_its_origin():
    y = np.random.default_rng(0).normal(size=200) + 30 * (np.arange(200) >= 170)
    model = fit(panel(np.arange(200)), y)
    blind = (model.backtest.origin < 170) & (model.backtest.rows >= 170)
    assert np.abs(model.forward.quantiles([0.5])[blind]).max() < 10


@pytest.mark.parametrize("correlation", [0.0, 0.6])
def test_sums_across_series_have_the_true_spread(correlation):
    rng = np.random.default_rng(0)
    shocks = np.sqrt(correlation) * rng.normal(size=200) + np.sqrt(1 - correlation) * rng.normal(
        size=(8, 200)
    )
    model = fit(grid(np.arange(200), 8), shocks.ravel())
    sums = model.draws(grid([200], 8), 4000).sum(axis=0)
    assert sums.std() == pytest.approx(np.sqrt(8 + 56 * correlation), rel=0.2)


def test_unlike_series_each_get_their_own_kind_of_forecast():
    rng = np.random.default_rng(0)
    time = np.arange(150)
    y = np.r_[rng.normal(size=150), rng.normal(size=150).cumsum(), 0.3 * time + 0.02 * rng.normal(size=150)]
    low, middle, high = fit(grid(time, 3), y).quantiles(grid([150, 165], 3))
    noise, walk, line = (high - low).reshape(3, 2)
    assert noise[1] < 1.2 * noise[0]
    assert walk[1] > 2.5 * walk[0]
    assert line[1] < 0.3
    assert middle[-1] == pytest.approx(0.3 * 165, abs=0.1)


def test_a_short_series_and_a_new_one_borrow_the_season():
    rng = np.random.default_rng(0)
    rows = grid(np.arange(70), 30)
    rows = rows.take((rows.series > 0) | (rows.time >= 67))
    levels = rng.normal(0, 3, 30)
    season = 2 * np.sin(2 * np.pi * np.arange(77) / 7)
    model = fit(rows, levels[rows.series] + season[rows.time.astype(int)] + 0.3 * rng.normal(size=len(rows)))
    _, short, _ = model.quantiles(panel(np.arange(70, 77)))
    assert rms(short - levels[0] - season[70:]) < 0.4
    low, new, high = model.quantiles(panel(np.arange(70, 77), np.full(7, NEW_SERIES)))
    assert np.std(new - season[70:]) < 0.2
    assert np.mean(high - low) == pytest.approx(3.29 * levels.std(), rel=0.25)


def test_a_series_that_ended_early_is_less_sure():
    rows = grid(np.arange(120), 4)
    y = np.random.default_rng(0).normal(size=(4, 120)).cumsum(axis=1).ravel()
    kept = (rows.series > 0) | (rows.time < 80)
    low, _, high = fit(rows.take(kept), y[kept]).quantiles(grid([120], 4))
    assert (high - low)[0] > 3 * (high - low)[1:].max()


def test_an_outlier_is_passed_over_and_a_shift_is_followed():
    time = np.arange(200)
    noise = (
        np.random.default_rng(0).normal(size=200) + 0.1 * np.random.default_rng(1).normal(size=200).cumsum()
    )

    def forecast(y):
        return fit(panel(time), y).quantiles(panel([200]))[1, 0]

    clean = forecast(noise)
    assert forecast(noise + 60 * (time == 197)) == pytest.approx(clean, abs=0.7)
    assert forecast(noise + 20 * (time >= 190)) == pytest.approx(clean + 20, abs=2)


def test_rows_of_little_weight_count_little():
    rng = np.random.default_rng(0)
    trusted = rng.random(300) < 0.5
    y = np.where(trusted, 0, 2) + 0.5 * rng.normal(size=300)
    model = fit(panel(np.arange(300)), y, np.where(trusted, 1, 0.01))
    assert abs(model.quantiles(panel([300]))[1, 0]) < 0.4  # it would be 1 with equal weights


def test_features_count_among_events_at_odd_times():
    rng = np.random.default_rng(0)
    time = NEW_YEAR_2018 + np.sort(rng.choice(rng.uniform(0, 40, 500), 900))
    x = np.column_stack([rng.normal(size=900), 1.4 * (rng.random(900) < 0.3), rng.normal(size=900)])
    truth = np.abs(x[:, 0]) - x[:, 1] + np.cos(2 * np.pi * time) + 0.05 * (time - time[0])
    rows, past = panel(time, x=x, dated=True), time < NEW_YEAR_2018 + 36
    model = fit(rows.take(past), (truth + 0.3 * rng.normal(size=900))[past])
    assert rms(model.quantiles(rows.take(~past))[1] - truth[~past]) < 0.15


def test_rare_counts_get_their_upper_quantile():
    rates = np.geomspace(0.05, 6, 8)
    y = np.random.default_rng(0).poisson(rates[:, None], (8, 250)).ravel().astype(float)
    model = fit(grid(np.arange(250), 8), y)
    found = model.quantiles(grid([255], 8), [0.5, 0.9])
    assert np.abs(found - stats.poisson.ppf([[0.5], [0.9]], rates)).max() < 1.1


def test_growth_by_a_percentage_is_followed():
    time = np.arange(132)
    truth = np.exp(0.02 * time + 0.3 * np.sin(2 * np.pi * time / 12))
    y = truth * np.exp(0.02 * np.random.default_rng(0).normal(size=132))
    model = fit(panel(time[:120]), y[:120]).forecaster
    of_log = model.spreads[-1].quantiles(model.filters, model.look(encoded(panel(time[120:]))), -1)
    middle = model.distribution(of_log).quantiles([0.5])[:, 0]
    assert model.filters.tracks[model.lead].warp.kind == "log"
    assert rms(middle / truth[120:] - 1) < 0.02


@pytest.mark.slow
def test_holidays_are_found_whatever_their_rule():
    days = np.arange(5 * 365) + int(NEW_YEAR_2018)
    month = dates.month_of(days)
    day = days - dates.first_day(month) + 1
    christmas = (month % 12 == 11) & (day == 25)
    thanksgiving = (month % 12 == 10) & (dates.weekday(days) == 3) & (day >= 22) & (day <= 28)
    good_friday = days == dates.easter(month // 12) - 2
    truth = -3.0 * (dates.weekday(days) >= 5) - 8 * christmas - 6 * thanksgiving + 5 * good_friday
    y = truth + 0.5 * np.random.default_rng(0).normal(size=len(days))
    model = fit(panel(days[:1461], dated=True), y[:1461])
    assert np.abs(model.quantiles(panel(days[1461:], dated=True))[1] - truth[1461:]).max() < 1
    assert model.forecaster.describe()["calendar_days"] <= 5


def test_tuning_on_a_sample_gives_nearly_the_same_forecasts(monkeypatch):
    rng = np.random.default_rng(0)
    sizes = np.geomspace(0.3, 3, 6)[:, None]
    y = (sizes * (rng.normal(size=(6, 300)) + 0.3 * rng.normal(size=(6, 300)).cumsum(axis=1))).ravel()
    rows, later = grid(np.arange(300), 6), grid([300, 320], 6)
    whole = fit(rows, y).quantiles(later)
    for name, rows_in_it in ("_TUNING_ROWS", 500), ("_LEAST_TUNING_ROWS", 150), ("MOST_ROWS", 600):
        monkeypatch.setattr(tuning, name, rows_in_it)
    sampled = fit(rows, y).quantiles(later)
    assert np.abs((sampled - whole) / (whole[2] - whole[0])).max() < 0.2


def test_a_surge_in_one_year_does_not_return_on_its_anniversary():
    days = np.arange(790)
    y = 100 + 5 * np.random.default_rng(0).normal(size=790) + 700 * ((days >= 433) & (days < 443))
    model = fit(panel(NEW_YEAR_2018 + days, dated=True), y)
    _, middle, _ = model.quantiles(panel(NEW_YEAR_2018 + 365 + np.arange(433, 443), dated=True))
    np.testing.assert_allclose(middle, 100, atol=5)


def test_series_with_one_value_of_a_group_column_share_their_shocks():
    rng = np.random.default_rng(0)
    brand, store = np.divmod(np.tile(np.arange(30), 200), 6)
    moment = np.arange(200).repeat(30)
    scores = np.sqrt(0.5) * (rng.normal(size=(200, 5))[moment, brand] + rng.normal(size=6000))
    shared = SharedShocks.none(30, 2).observe(
        scores, np.ones(6000), panel(moment, 6 * brand + store), np.c_[brand, store], 0
    )
    np.testing.assert_allclose([*shared.loadings[0] ** 2, *shared.shares], [0, 0.5, 0], atol=0.05)
    drawn = shared.draw(grid([0], 30), np.arange(30), np.c_[brand, store][:30], 4000, rng)
    np.testing.assert_allclose(np.corrcoef(drawn)[0, [1, 6]], [0.5, 0], atol=0.08)


def test_series_that_come_to_move_together_are_drawn_together():
    rng = np.random.default_rng(0)
    fitted = fit(grid(np.arange(80), 12), rng.normal(size=960), horizon=1).forecaster
    together = np.sqrt(0.5) * (rng.normal(size=60) + rng.normal(size=(12, 60)))
    after = observing.observe(
        observing.State.of(fitted), dataset(grid(80 + np.arange(60), 12), together.ravel())
    )

    def correlation(forecaster):
        return np.corrcoef(forecaster.copula(encoded(grid([140], 12))).draw(4000, rng))[0, 1:].mean()

    assert correlation(fitted) < 0.1
    assert correlation(after.forecaster) == pytest.approx(0.5, abs=0.15)


def test_a_refit_with_a_term_that_the_plan_lacks_is_as_good_as_a_new_search():
    """Past 96 steps the span has room for one more trend, and these series have none."""
    y, run = np.random.default_rng(0).normal(size=(20, 99)), Run()
    early, late = (dataset(grid(np.arange(steps), 20), y[:, :steps].ravel()) for steps in (95, 99))
    ahead, variances = encoded(grid([110], 20)), []
    for searched in (early, late):
        refit = training.fit(late, training.search(searched, run), 4, run).forecaster
        variances.append(refit.look(ahead).forecasts(0).variance.mean())
    assert variances[0] == pytest.approx(variances[1], rel=0.05)


def test_two_weeks_after_a_jump_the_ranges_are_as_narrow_as_without_it():
    y = 1000 + np.random.default_rng(0).normal(size=214)
    start, lengths = observing.State.of(fit(panel(np.arange(200)), y[:200], horizon=7).forecaster), []
    for jump in (0, 6):
        after = observing.observe(start, dataset(panel(np.arange(200, 214)), y[200:] + jump)).forecaster
        lengths.append(np.ptp(after.predict(encoded(panel([214]))).quantiles([0.05, 0.95])))
    assert lengths[1] < 1.2 * lengths[0]
    assert after.lasting.share < start.forecaster.lasting.share + 0.15


def test_one_wild_sum_does_not_set_how_far_errors_last():
    drawn, usual = np.random.default_rng(0).normal(size=(4, 2000)), LastingErrors(0.0, 60.0)
    assert usual.observe(np.full(4, 2.9), np.ones(4), drawn, np.zeros(4, int), 1.0).share < 0.15


def test_errors_that_come_to_last_are_drawn_so():
    """Each week of each series gets a level of its own, which the filters were not tuned to expect."""
    rng = np.random.default_rng(0)
    fitted = fit(grid(np.arange(80), 12), rng.normal(size=960), horizon=4).forecaster
    weekly = np.sqrt(0.4) * rng.normal(size=(12, 15)).repeat(4, axis=1) + np.sqrt(0.6) * rng.normal(
        size=(12, 60)
    )
    after = observing.observe(
        observing.State.of(fitted), dataset(grid(80 + np.arange(60), 12), weekly.ravel())
    )

    def correlation(forecaster, day):
        return np.corrcoef(forecaster.copula(encoded(panel([day, day + 3]))).draw(4000, rng))[0, 1]

    assert correlation(fitted, 80) < 0.15
    assert correlation(after.forecaster, 140) == pytest.approx(0.4, abs=0.12)


def test_ranges_that_fail_in_runs_widen_as_far_as_they_must():
    """The four rows of a period share one error, so a miss is a whole period's."""
    rng = np.random.default_rng(0)
    correction = fit(panel(np.arange(60)), rng.normal(size=60), horizon=4).forecaster.correction
    correction = replace(correction, width_life=400.0)
    rows = Corrected(np.zeros((4, correction.trees.count), int), np.zeros((4, 5)), np.zeros(4), np.ones(4))
    for score in rng.permutation(1.2 * stats.norm.ppf((np.arange(1000) + 0.5) / 1000)):
        correction = correction.observe(rows, np.tile([score, score**2], (4, 1)), np.ones(4), 4)
    assert correction.width == pytest.approx(1.2, abs=0.1)


@pytest.mark.parametrize("of_largest", [1.0, 1.4])
def test_sums_get_their_true_spread_even_if_the_largest_rows_ranges_are_too_narrow(of_largest):
    rng, size = np.random.default_rng(0), np.r_[5.0, 5.0, np.ones(8)]
    scores = np.sqrt(0.3) * rng.normal(size=(2000, 1)) + np.sqrt(0.7) * rng.normal(size=(2000, 10))
    scores[:, :2] *= of_largest
    (sum_, row), sizes, flat = np.divmod(np.arange(20_000), 10), np.tile(size, 2000), scores.ravel()
    shared = SharedShocks.none(10, 0).observe(flat, sizes, panel(sum_, row), np.empty((20_000, 0), int), 0)
    lasting = LastingErrors().observe(flat, sizes, rng.normal(size=(20_000, 24)), sum_, 0)
    for share in (shared.loadings[0, 0] ** 2, lasting.share):
        variance = (1 - share) * size @ size + share * size.sum() ** 2
        assert variance == pytest.approx((scores @ size).var(), rel=0.03)


def test_amounts_that_are_often_zero_get_that_chance_and_a_small_series_does_not():
    rng, chances = np.random.default_rng(0), np.array([0.2, 0.3, 0.5])
    amounts = (rng.random((3, 200)) < chances[:, None]) * rng.gamma(2, 500, (3, 200))
    model = fit(grid(np.arange(200), 4), np.r_[amounts.ravel(), rng.gamma(9, 0.1, 200)], horizon=7)
    of_zero = model.forecaster.predict(encoded(grid([203], 4))).cdf(np.zeros(4))
    assert of_zero[:3].mean() == pytest.approx(1 - chances.mean(), abs=0.08)
    assert of_zero[3] < 0.03
