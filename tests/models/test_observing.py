"""A model with a time that follows its outcomes."""

from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest

from qgp.core.censoring.mixture import MayNeverEnd
from qgp.core.censoring.tail import WithTail
from qgp.models import Model
from qgp.models.observing import observe
from qgp.models.updating.new_rows import read_batches
from qgp.models.updating.outcomes import read_outcomes
from qgp.tables import from_python
from tests.fixtures.stored_models import FOLDER
from tests.models.fitting import ask, is_sound
from tests.models.living import daily, fitted, line, trained

TAU = [0.05, 0.5, 0.95]
SHOPS = {"north": 20.0, "south": 40.0}


def shops(count, first=0, shift=0.0, stretch=1.0):
    """Each has a level, a response to today's and yesterday's warmth, and noise of deviation `stretch`."""
    parts = []
    for seed, (shop, level) in enumerate(SHOPS.items()):
        rows = daily(count, first, shop, 0.0, seed)
        warmth = np.random.default_rng(seed).normal(size=first + count + 1)[first:]
        y = level + shift + warmth[1:] + 2 * warmth[:-1] + stretch * rows.y
        parts.append(rows.assign(warmth=warmth[1:], y=y))
    return pd.concat(parts, ignore_index=True)


def observed(model, *batches):
    for rows in batches:
        (new,), _, _ = read_batches(model, [read_outcomes(model, from_python(rows), None, None)])
        model = observe(model, new)
    return model


@pytest.fixture(scope="module")
def kept():
    return trained(shops(150), time="day", group="shop", horizon=3)


def rolled(model, rows):
    """Each day's rows, with their quantiles from the day before."""
    days = [day for _, day in rows.groupby("day")]
    quantiles = []
    for day in days:
        quantiles.append(ask(model, day, TAU))
        model = observed(model, day)
    return pd.concat(days), np.concatenate(quantiles)


def test_the_answers_do_not_depend_on_how_rows_were_batched(kept):
    new = [daily(9, 160, shop, level).assign(warmth=0.5) for shop, level in (("west", 90), ("east", 5))]
    rows = pd.concat([shops(30, 150), *new], ignore_index=True)
    rows.loc[7, "y"] = 1e4
    rows = rows.drop(index=range(12, 18))
    asked = pd.concat([shops(3, 180), *new, *(each.assign(day="2024-07-01") for each in new), shops(2, 160)])
    at_once = observed(kept.model, rows)
    by_day = observed(kept.model, *(day for _, day in rows.groupby("day")))
    shuffled = rows.sample(frac=1, random_state=0)
    late = observed(kept.model, *(shuffled[start::7] for start in range(7)))
    for other in (by_day, late):
        np.testing.assert_allclose(ask(other, asked, TAU), ask(at_once, asked, TAU), rtol=1e-9)
        assert other.outcomes == at_once.outcomes == len(rows)


def test_only_rows_after_the_outcomes_are_answered_from_them(kept):
    live, earlier = observed(kept.model, shops(20, 150, shift=8)), shops(30, 140)
    np.testing.assert_array_equal(ask(live, earlier, TAU), ask(kept.model, earlier, TAU))
    assert live.trained is kept.model
    later = shops(1, 170, shift=8)
    np.testing.assert_allclose(ask(live, later, [0.5])[:, 0], later.y, atol=3)
    assert is_sound(live.totals(from_python(shops(10, 165)), TAU).quantiles)


def test_yesterdays_feature_counts_today(kept):
    rows, quantiles = rolled(kept.model, shops(40, 150))
    assert np.std(rows.y - quantiles[:, 1]) < 1.6  # it would be 2.2 with no delay


def test_one_wild_value_moves_little(kept):
    rows, asked = shops(8, 150), shops(1, 158)
    clean = ask(observed(kept.model, rows), asked, TAU)
    for value in (1e12, -1e12, 200.0):
        found = ask(observed(kept.model, rows.assign(y=rows.y.mask(rows.index == 7, value))), asked, TAU)
        np.testing.assert_allclose(found[:, 1], clean[:, 1], atol=1)
        assert (np.ptp(found, axis=1) < 2 * np.ptp(clean, axis=1)).all()


def test_a_range_that_fails_widens_by_itself(kept):
    live = observed(kept.model, shops(30, 150, stretch=4))
    rows, quantiles = rolled(live, shops(60, 180, stretch=4))
    assert np.mean((quantiles[:, 0] <= rows.y) & (rows.y <= quantiles[:, 2])) == pytest.approx(0.9, abs=0.07)


def test_a_new_series_is_forecast_from_its_own_outcomes_and_after_them():
    model = trained(
        shops(40).drop(columns="warmth").assign(size="L"), time="day", group=["shop", "size"]
    ).model
    rows = pd.concat([daily(10, 40, "west", 90).assign(size="L"), daily(5, 40).assign(size="S")])
    forecast = observed(model, rows).forecast(1, [0.5])
    assert forecast.x["shop"] == ["north", "north", "south", "west"]
    assert forecast.x["day"] == ["2024-02-10", "2024-02-15", "2024-02-10", "2024-02-20"]
    np.testing.assert_allclose(forecast.quantiles[:, 0], [20, 20, 40, 90], atol=3)


def test_a_model_with_no_time_stays_as_it_is():
    model = trained(line(20, 0)).model
    assert observed(model, line(5, 1)) is model


def test_a_model_of_format_2_observes():
    model = Model.from_state(joblib.load(FOLDER / "bakeries-v2.joblib"))
    rows = daily(21, 9, "s1").drop(columns="y").assign(price=1.5)
    rows[model.target] = 4 * ask(model, rows, [0.5])[:, 0]
    found = ask(observed(model, rows[:-1]), rows[-1:], [0.5])
    assert found[0, 0] == pytest.approx(rows[model.target].iloc[-1], rel=0.25)


def test_the_backtests_rows_are_those_behind_the_diagnostics(kept):
    for each in (kept, trained(line(60, 0))):
        backtest, training, claimed = each.model.backtest, each.lineage.training, each.model.diagnostics
        tau = np.array(claimed["tau"])
        errors = training.y[backtest.rows, None] - backtest.quantiles(tau)
        np.testing.assert_allclose(
            np.maximum(tau * errors, (tau - 1) * errors).mean(axis=0), claimed["pinball"]
        )
        assert is_sound(backtest.quantiles(np.array([1e-4, 0.03, 0.05, 0.6, 0.999])))
    time = kept.lineage.training.x[:, kept.model.encoder.roles.time]
    assert set(time[kept.model.backtest.rows] - time[kept.model.backtest.origin]) == {1, 2, 3}


def test_the_diagnostics_compare_with_the_naive_forecast_and_check_sums(kept):
    claimed = kept.model.diagnostics
    # The last value misses by the root of 10, and we by the root of 2 one step ahead and of 5 further on.
    assert 0.5 < np.mean(claimed["pinball"]) / np.mean(claimed["naive_pinball"]) < 0.8
    for sums in (claimed["totals"]["over_time"], claimed["totals"]["across_series"]):
        assert sums["held"] == pytest.approx(0.9, abs=0.1)
    assert list(claimed["totals"]["group"]) == ["shop"]


def test_a_jump_in_level_is_followed_within_days_and_leaves_the_ranges_sane(kept):
    rows, quantiles = rolled(kept.model, shops(12, 150, shift=15))
    assert np.abs(rows.y - quantiles[:, 1])[-8:].mean() < 3
    assert np.ptp(quantiles[-8:], axis=1).max() < 15  # the size of the jump


def test_durations_with_a_tail_past_their_follow_up_observe():
    def cases(days, middle):
        y = middle * np.random.default_rng(len(days)).lognormal(0, 2, 5 * len(days))
        return pd.DataFrame({"day": np.repeat(days, 5), "y": np.minimum(y, 30), "seen": y < 30})

    model = trained(cases(range(60), 40), time="day", event="seen", horizon=2).model
    assert isinstance(model.predictor, WithTail)
    asked = pd.DataFrame({"day": [100]})
    before, after = (
        ask(each, asked, [0.5, 0.999]) for each in (model, observed(model, cases(range(60, 100), 4)))
    )
    assert after[0, 0] < before[0, 0] / 2
    assert 30 < after[0, 1] < np.inf


def test_durations_that_may_never_end_observe_and_their_open_cases_mislead_nothing():
    def cases(days, middle):
        rng, day = np.random.default_rng(middle), np.repeat(days, 8)
        y = np.where(rng.random(len(day)) < 0.5, middle * rng.lognormal(0, 0.4, len(day)), np.inf)
        followed = rng.uniform(0, 200, len(day))
        return pd.DataFrame({"day": day, "y": np.minimum(y, followed), "seen": y <= followed})

    model = trained(cases(range(60), 20), time="day", event="seen", horizon=2).model
    assert isinstance(model.predictor, MayNeverEnd)
    asked = {"day": [120]}
    for middle in (20, 10):  # a quarter of all cases is half of those that end
        rows = cases(range(60, 120), middle)
        found = ask(observed(model, rows), asked, [0.25])
        assert found[0, 0] == pytest.approx(middle, rel=0.25)
    np.testing.assert_allclose(ask(observed(model, rows[1::2], rows[::2]), asked, [0.25]), found)


def counts(count, first, level):
    """Whole numbers, of which many lie on each end."""
    rng = np.random.default_rng(first)
    x = rng.random(count)
    y = np.round(level + 2 * x + rng.normal(size=count)).clip(level - 1, level + 3)
    return pd.DataFrame({"day": first + np.arange(count), "x": x, "y": y})


@pytest.mark.parametrize("known", [{}, {"increasing": ["x"]}])
@pytest.mark.parametrize("whole", [True, False])
def test_forecasts_follow_outcomes_past_the_grid_and_the_limits_of_training(known, whole):
    past = counts(120, 0, 6)
    past["y"] += (not whole) * past.y.between(6, 8) * np.random.default_rng(0).uniform(-0.5, 0.5, 120)
    model = trained(past, time="day", horizon=2, **known).model
    for level in (1, 120, 50_000, -20):
        low, middle, high = ask(observed(model, counts(60, 120, level)), {"day": [180], "x": [0.5]}, TAU)[0]
        assert middle == pytest.approx(level + 1, abs=2, rel=0.03)
        assert low < high
        assert (middle % 1 == 0) == (whole and level < 50_000)


@pytest.fixture(scope="module")
def sales():
    rows = pd.DataFrame({"day": np.arange(400), "y": 1.0 * np.random.default_rng(0).poisson(1.5, 400)})
    return trained(rows[:120], time="day", horizon=4), rows[120:]


@pytest.mark.parametrize("typo", [-3, 2.5, 1e6])
def test_lone_typos_leave_counts_whole_and_never_negative(sales, typo):
    kept, rows = sales
    live = observed(kept.model, rows.assign(y=rows.y.mask(rows.day.isin([125, 126, 390]), typo)))
    found = ask(live, {"day": [400]}, [0.001, 0.5, 0.9, 0.99])[0]
    assert found[0] == 0
    np.testing.assert_array_equal(found % 1, 0)


def test_outcomes_that_keep_passing_the_floor_remove_it_in_any_batches(sales):
    kept, rows = sales[0], sales[1][:40]
    rows = rows.assign(y=rows.y.mask(rows.day % 10 == 0, -1))
    batchings = [rows], [rows[start::3] for start in range(3)], [rows[:15], rows[15:25], rows[25:]]
    first, *others = (ask(observed(kept.model, *each), {"day": [160]}, [0.001, 0.5]) for each in batchings)
    assert first[0, 0] < 0
    np.testing.assert_array_equal(others, [first, first])


@pytest.mark.parametrize("typo", [-3, 2.5])
def test_an_update_passes_over_a_lone_typo_in_counts_too(sales, typo):
    kept, rows = sales[0], sales[1][:40]
    model = kept.updated(rows.assign(y=rows.y.mask(rows.day == 125, typo))).model
    found = ask(model, {"day": [160]}, np.linspace(0.001, 0.999, 30))[0]
    assert found[0] == 0
    np.testing.assert_array_equal(found % 1, 0)


def test_an_update_believes_counts_that_keep_going_below_zero(sales):
    kept, rows = sales[0], sales[1][:230]
    model = kept.updated(rows.assign(y=rows.y.mask(rows.day.isin([320, 330, 340]), -1))).model
    assert ask(model, {"day": [350]}, [0.001])[0, 0] < 0


@pytest.mark.parametrize("first", [150, 152])  # with three rows in its first period, and with one
@pytest.mark.parametrize("place", [0, 1])
def test_a_typo_among_a_new_series_first_rows_harms_no_series_for_long(kept, first, place):
    west = daily(190 - first, first, "west", 30).assign(warmth=np.cos(np.arange(190 - first)))
    asked = pd.concat([shops(1, 190), daily(1, 190, "west").assign(warmth=0.0)])
    clean, found = (
        ask(observed(kept.model, shops(40, 150), west.assign(y=y)), asked, TAU)
        for y in (west.y, west.y.mask(west.index == place, 100 * west.y))
    )
    np.testing.assert_allclose(found[:2, 1], clean[:2, 1], atol=0.4)
    assert (np.ptp(found[:2], axis=1) < 1.25 * np.ptp(clean[:2], axis=1)).all()
    assert found[2, 1] == pytest.approx(clean[2, 1], abs=2)


@pytest.mark.parametrize("first", [159, 160, 161])
def test_a_huge_jump_in_one_series_is_followed_and_spares_the_others(kept, first):
    rows, asked = shops(60, 150), shops(1, 210)
    has_jumped = (rows.shop == "south") & (rows.index % 60 >= first - 150)
    clean, found = (
        ask(observed(kept.model, rows.assign(y=rows.y + jump * has_jumped)), asked, [0.5])[:, 0]
        for jump in (0, 4000)
    )
    assert found[0] == pytest.approx(clean[0], abs=0.5)
    assert found[1] == pytest.approx(clean[1] + 4000, rel=0.03)


def mild(count, first=0):
    """Whole degrees, which seldom fall below 0."""
    y = np.round(np.random.default_rng(1).normal(9, 3, first + count)[first:]).clip(0)
    return pd.DataFrame({"day": first + np.arange(count), "y": y})


def test_a_rare_frost_is_no_typo_in_training_or_as_an_outcome():
    rows, asked = mild(300), {"day": [310]}
    model, frosty = (
        trained(each, time="day").model for each in (rows, rows.assign(y=rows.y.mask(rows.day == 50, -1)))
    )
    assert ask(model, asked, [1e-5])[0, 0] >= 0
    assert ask(frosty, asked, [1e-5])[0, 0] < 0
    later = mild(10, 300)
    assert ask(observed(model, later.assign(y=later.y.mask(later.day == 303, -1))), asked, [1e-5])[0, 0] < 0


def test_one_negative_amount_leaves_the_floor_for_past_and_later_rows():
    rows = pd.DataFrame({"day": np.arange(160), "y": np.random.default_rng(0).exponential(2, 160)})
    rows.loc[125, "y"] = -3
    for kept in (trained(rows, time="day"), trained(rows[:120], time="day").updated(rows[120:])):
        assert (ask(kept.model, {"day": [60, 160]}, [1e-4]) >= 0).all()


def is_carried_on(kept):
    return kept.model.diagnostics["hyperparameters"]["members"][0]["carried_on"]


def test_updates_give_the_answers_of_a_name_that_had_none(kept):
    batches, updated = [shops(4, first) for first in (150, 154, 158)], kept
    for rows in batches:
        updated = updated.updated(rows)
    assert is_carried_on(updated)
    asked = shops(3, 162)
    np.testing.assert_allclose(
        ask(updated.model, asked, TAU), ask(observed(kept.model, *batches), asked, TAU)
    )


def test_an_update_refits_where_the_outcomes_show_that_to_be_better():
    """The feature hardly moves in training, so the first forecaster holds it within too narrow a range."""
    rng = np.random.default_rng(0)
    x = np.r_[np.zeros(300), rng.normal(size=140)] + 1e-3 * rng.normal(size=440)
    rows = pd.DataFrame({"day": np.arange(440), "x": x, "y": 4 * x + rng.normal(size=440)})
    first = trained(rows[:300], time="day", horizon=2)
    lineage = first.extended(rows[300:])
    updated = fitted(replace(lineage, plan=first.lineage.plan, reason=None, regimes=()))
    assert not is_carried_on(updated)
    asked = {"day": [440, 440], "x": [-1, 1]}
    assert np.ptp(ask(updated.model, asked, [0.5])) == pytest.approx(8, abs=2)


def test_an_update_refits_for_what_outcomes_cannot_teach():
    rows = daily(90).assign(sign=np.tile(["a", "b", "c"], 30))
    first = trained(rows.drop(index=30)[:79], time="day")
    assert is_carried_on(first.updated(rows[80:]))
    assert not is_carried_on(first.updated(rows[80:], rows[30:31]))
    assert not is_carried_on(first.updated(rows[80:].assign(sign="d")))


def test_one_wild_value_does_not_make_an_update_search_afresh():
    """It stretches y's range so far that a refit tries a warp more."""
    updated = trained(daily(90), time="day").updated(daily(5, 90).assign(y=[20, 21, 9999, 19, 20]))
    assert is_carried_on(updated)
    assert ask(updated.model, daily(1, 95), [0.5]) == pytest.approx(20, abs=1)


def test_the_forecast_of_a_constant_starts_after_its_outcomes():
    model = trained(daily(30).assign(y=0), time="day", group="shop").model
    forecast = observed(model, daily(2, 30).assign(y=0), daily(1, 31, "new")).forecast(1, [0.5])
    assert forecast.x == {"day": ["2024-02-02"] * 2, "shop": ["new", "north"]}
    assert not forecast.quantiles.any()
