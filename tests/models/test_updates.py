from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from qgp.core import methods
from qgp.core.methods import METHODS
from qgp.core.methods.auto.widening import Shortfall
from qgp.errors import InputError, LimitError
from qgp.models.migrations import versions
from qgp.models.storage import Export
from qgp.models.updating.lineage import Lineage
from qgp.models.updating.outcomes import read_outcomes
from qgp.tables import Limits, from_python
from tests.models.fitting import ask, is_sound
from tests.models.living import censored, daily, line, trained


def loss(kept, rows):
    return np.mean(kept.model.evaluate(from_python(rows), target="y").pinball)


def held(kept, rows):
    lower, upper = ask(kept.model, rows, [0.05, 0.95]).T
    return np.mean((lower <= rows.y) & (rows.y <= upper))


def moved(kept):
    export = Export.from_bytes(Export(kept.model, None, None, None, 0.0, kept.lineage).to_bytes())
    return kept._replace(model=export.model, lineage=export.lineage)


@pytest.fixture(scope="module")
def parent():
    return trained(line(400, 0))


def mixed(count, seed, towns, first, holes):
    """A column of every kind, with missing cells in the columns `holes`."""
    rng = np.random.default_rng(seed)
    moments = np.datetime64(first) + np.sort(rng.integers(0, 5 * 24 * 60, count)).astype("timedelta64[m]")
    rows = line(count, seed).assign(
        town=rng.choice(towns, count),
        brand=rng.choice([*towns[:2], "own"], count),
        kind=rng.choice(towns[::-1], count),
        new=rng.random(count) < 0.5,
        at=moments.astype(str),
        built=(moments.astype("datetime64[D]") - rng.integers(0, 900, count)).astype(str),
        same=1,
    )
    rows = rows.astype(object)
    for name in holes:
        rows.loc[rng.random(count) < 0.2, name] = None
    return rows


@pytest.mark.parametrize(
    "roles", [{}, {"group": "town"}, {"group": ["town", "brand"]}, {"time": "at", "group": ["town", "brand"]}]
)
@pytest.mark.parametrize("holes", [(), ("x", "kind", "new", "built")])
def test_an_update_reads_a_row_as_it_was_trained_on_it(roles, holes):
    old = mixed(80, 0, ["Oslo", "Rome", "Bonn", "Pisa", "Riga"], "2024-01-01T00:00", holes)
    first = mixed(20, 1, ["Lima", "Rome"], "2024-01-06T00:00", ("x", "kind", "new", "built"))
    second = mixed(20, 2, ["Bern", "Oslo", "Lima"], "2024-01-11T00:00", ())
    child = trained(old, **roles).updated(first, second)
    whole = pd.concat([old, first, second])
    np.testing.assert_allclose(child.model.encoder.encode(from_python(whole))[0], child.lineage.training.x)
    answer = moved(child).model.quantiles(from_python(second), [0.1, 0.9])
    assert is_sound(answer.quantiles)
    assert not {each["code"] for each in answer.warnings} & {"unseen_category", "extrapolation", "new_series"}


@pytest.mark.parametrize("method", METHODS)
def test_an_update_keeps_the_kernel_and_is_as_good_as_a_refit(method, monkeypatch):
    old, new, test = line(200, 0), line(20, 1), line(2000, 2)
    first, refit = trained(old, method=method), trained(pd.concat([old, new]), method=method)
    monkeypatch.setattr(methods, "search", None)
    child = first.updated(new)
    assert not child.model.diagnostics["update"]["retuned"]
    assert loss(child, test) == pytest.approx(loss(refit, test), rel=0.02)
    assert not np.allclose(ask(child.model, test), ask(first.model, test))


@pytest.mark.slow
def test_twenty_updates_neither_decay_nor_swell_and_say_when_they_retune():
    parts, test = [line(200, 0), *(line(10, seed) for seed in range(1, 21))], line(3000, 99)
    kept, retuned = trained(parts[0]), {}
    for part in parts[1:]:
        kept = kept.updated(part)
        if "retuned" in kept.codes:
            retuned[kept.model.rows] = kept.model.diagnostics["update"]["reason"]
    assert retuned == {310: "its rows have grown from 200 to 310 since the last tuning"}
    refit = trained(pd.concat(parts))
    assert loss(kept, test) < 1.02 * loss(refit, test)
    sizes = [
        len(Export(each.model, None, None, None, 0.0, each.lineage).to_bytes()) for each in (kept, refit)
    ]
    assert sizes[0] < 1.3 * sizes[1]


@pytest.mark.parametrize(("shift", "stretch"), [(4, 1), (0, 2), (0, 0.4)])
def test_after_a_jump_the_ranges_hold_again(parent, shift, stretch):
    new, test = line(300, 1, shift, stretch), line(4000, 2, shift, stretch)
    child = moved(parent.updated(new))
    assert {"jump", "retuned"} <= child.codes
    assert abs(held(parent, test) - 0.9) > 0.08
    assert held(child, test) == pytest.approx(0.9, abs=0.04)
    assert child.model.diagnostics["relevance"] == {"x": 1}
    assert not child.updated(line(50, 3, shift, stretch)).codes


@pytest.mark.parametrize("method", METHODS[1:])
def test_the_papers_methods_follow_a_jump_in_level(method):
    child = trained(line(100, 0), method=method).updated(line(100, 1, shift=5))
    assert held(child, line(2000, 2, shift=5)) == pytest.approx(0.9, abs=0.06)


def test_ranges_that_keep_falling_short_are_widened(parent):
    shortfall, rng = Shortfall(), np.random.default_rng(0)
    for size in (1, 1, 3, 3, 1, 1, 1, 1):  # a jump, which a refit has mended
        shortfall = shortfall.after(size * rng.normal(size=2000))
        assert shortfall.factor == 1
    for count in [1000, 10, 10] * 7:
        shortfall = shortfall.after(1.5 / shortfall.factor * rng.normal(size=count))
    assert shortfall.factor == pytest.approx(1.5, rel=0.05)

    model, lineage = replace(parent.extended(line(5, 1)), shortfall=shortfall).fitted()
    child = moved(parent._replace(model=model, lineage=lineage))
    assert "widened" in child.codes
    assert held(child, line(3000, 2, stretch=1.5)) == pytest.approx(0.9, abs=0.04)


def test_a_drift_in_too_few_rows_waits_for_more(parent):
    child = parent.updated(line(19, 1, shift=9))
    assert "drift_pending" in child.codes
    assert child.updated(line(40, 2, shift=4)).lineage.regimes == (400,)


@pytest.mark.slow
def test_an_update_advances_the_origin_and_takes_in_a_new_series():
    first = trained(
        pd.concat([daily(100), daily(100, shop="south", level=40, seed=1)]), time="day", group="shop"
    )
    child = moved(first.updated(daily(20, 100), daily(20, 100, "west", level=30, seed=2)))
    forecast = child.model.forecast(1, [0.5])
    assert forecast.x == {
        "day": ["2024-04-30", "2024-04-10", "2024-04-30"],
        "shop": ["north", "south", "west"],
    }
    np.testing.assert_allclose(forecast.quantiles[:, 0], [20, 40, 30], atol=1.5)


@pytest.mark.slow
def test_a_series_follows_a_jump():
    child = moved(trained(daily(200), time="day").updated(daily(80, 200, level=26)))
    assert "jump" in child.codes
    lower, upper = child.model.forecast(10, [0.05, 0.95]).quantiles.T
    np.testing.assert_allclose([lower.mean(), upper.mean()], [26 - 1.64, 26 + 1.64], atol=0.7)
    assert is_sound(child.model.totals(from_python(daily(5, 280)), [0.1, 0.9]).quantiles)


@pytest.mark.slow
def test_censored_rows_stay_censored():
    first = trained(censored(line(300, 0), 0), event="seen")
    child = moved(first.updated(censored(line(100, 1), 1)))
    assert not child.model.diagnostics["update"]["retuned"]
    assert held(child, line(3000, 2)) == pytest.approx(0.9, abs=0.04)
    assert "jump" in child.updated(censored(line(200, 3, shift=-3), 3)).codes


def test_a_target_that_never_varied_may_begin_to():
    child = trained(line(30, 0).assign(y=2.0)).updated(line(10, 1))
    assert child.model.diagnostics["update"]["retuned"]
    assert np.ptp(ask(child.model, [0.9], [0.01, 0.99])) > 0


def test_only_another_version_of_the_plan_tunes_afresh(parent, monkeypatch):
    monkeypatch.setattr(versions, "qgp_version", lambda: "99.0")
    assert "retuned" not in parent.updated(line(5, 1)).codes
    state = parent.extended(line(5, 1)).to_state()
    state["plan"] |= {"version": 99, "found": {"part": "unheard_of"}}
    model, lineage = Lineage.from_state(state).fitted()
    assert "another kind of plan" in model.diagnostics["update"]["reason"]
    assert lineage.plan.version == methods.PLAN_VERSION


def test_an_update_measures_its_own_relevance():
    old, new = (line(count, seed).assign(town="a") for count, seed in ((200, 0), (60, 1)))
    old.loc[::2, "town"], new.loc[::4, "town"] = "b", "c"
    new.loc[::4, "y"] += 4
    parent = trained(old)
    lineage = replace(parent.extended(new), plan=parent.lineage.plan, regimes=(), reason=None)
    before, after = (each.diagnostics["relevance"]["town"] for each in (parent.model, lineage.fitted()[0]))
    assert after > before + 0.05


def test_an_update_whose_plan_is_stale_searches_and_says_why(parent):
    child = parent.updated(line(5, 1).assign(x=[None, 0.1, 0.2, 0.3, 0.4]))
    assert "how its columns are encoded" in child.model.diagnostics["update"]["reason"]
    assert child.lineage.tuned_rows == 405


def test_rows_that_are_sent_again_are_warned_of(parent):
    assert "repeated_rows" in parent.updated(pd.concat([line(400, 0), line(10, 1)])).codes


def test_a_column_that_was_constant_is_said_to_stay_unused():
    first = trained(line(40, 0).assign(offer=0), method="qgp")
    assert "ignored_column" in first.updated(line(5, 1).assign(offer=1)).codes


def test_an_update_that_cannot_be_fitted_is_refused_at_once(parent):
    with pytest.raises(LimitError, match="QGP_MAX_ROWS"):
        parent.lineage.extended([parent.outcomes(line(10, 1))], Limits(max_rows=405))
    grouped = trained(line(60, 0).assign(who=np.arange(60) // 3), group="who")
    with pytest.raises(InputError, match="No new row has a value of 'who'"):
        grouped.extended(line(3, 1).assign(who=None))
    assert isinstance(grouped.extended(line(2, 1).assign(who=[None, 99])), Lineage)


@pytest.mark.parametrize(("known", "new"), [("1.1", "1.10"), ("1", "01"), ("A", "a"), ("US", "NA")])
def test_a_new_series_is_learned_apart_however_like_another_it_is_spelled(known, new):
    parent = trained(
        pd.concat([daily(40, shop=known), daily(40, shop="2", seed=1)]), time="day", group="shop"
    )
    assert "new_series" in {each["code"] for each in parent.model.forecast(1, [0.5], [new]).warnings}
    rows = [daily(5, 40, shop, level) for shop, level in ((known, 20), (new, 90), ("cd", 50), ("CD", 70))]
    child = parent.updated(pd.concat(rows))
    medians = child.model.forecast(1, [0.5], [known, new, "cd", "CD"]).quantiles[:, 0]
    np.testing.assert_allclose(medians, [20, 90, 50, 70], rtol=0.1)


@pytest.mark.parametrize("saved", [7, 7.0, "7", "7.0"])
def test_a_series_is_found_as_a_spreadsheet_saves_its_name(saved):
    model = trained(daily(20, shop="007"), time="day", group="shop").model
    assert np.array_equal(*(model.forecast(1, [0.5], [name]).quantiles for name in ("007", saved)))


def with_event(kept, rows):
    return kept.lineage.extended([read_outcomes(kept.model, from_python(rows), None, None, "seen")])


def test_a_method_that_cannot_take_censored_rows_refuses_them_in_an_update():
    with pytest.raises(InputError, match="event needs method auto"):
        with_event(trained(line(50, 0), method="qgp"), censored(line(30, 1), 1))


def test_an_event_column_that_an_update_brings_is_read_from_then_on():
    model, _ = with_event(trained(line(50, 0)), censored(line(30, 1), 1)).fitted()
    later = censored(line(30, 2), 2)
    assert np.array_equal(read_outcomes(model, from_python(later), None, None).scored["seen"], later.seen)


def test_an_update_says_when_its_rows_break_the_steps_or_repeat_the_last_one():
    parent = trained(daily(40), time="day")
    assert "step_changed" in parent.updated(daily(1).assign(day="2024-02-10T13:37")).codes
    assert "past_rows" in parent.updated(daily(1, 39)).codes
    assert not parent.updated(daily(1, 40)).codes & {"step_changed", "past_rows"}
