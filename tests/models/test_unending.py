"""Durations of which a share never ends, in every answer and through a model's life."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from qgp import QuantileGP
from qgp.api.transport.encoding import json_reply
from qgp.charts import fan_chart
from qgp.core.methods.auto.widening import widened
from qgp.models import answer_csv
from qgp.models.storage import Export
from qgp.models.training.verdict import judge
from qgp.tables import from_python
from qgp.warning import QgpWarning
from tests.models.fitting import ask, days, warning
from tests.models.living import trained

NEVER_HAPPENS = Path(__file__).parent / "inputs" / "never-happens.csv"
ROWS = from_python({"x": [0.1, 0.9]})


def chance(x):
    return special.expit(4 * np.asarray(x) - 2)


def leads(count, seed=0, ending=chance, followed=(0, 300)):
    """A lead converts with a chance that depends on x, after about 20 days."""
    rng = np.random.default_rng(seed)
    x, limit = rng.random(count), rng.uniform(*followed, count)
    y = np.where(rng.random(count) < ending(x), rng.lognormal(3, 0.5, count), np.inf)
    return pd.DataFrame({"x": x, "y": np.minimum(y, limit), "seen": y <= limit})


@pytest.fixture(scope="module")
def kept():
    return trained(leads(800), event="seen")


def test_the_quantiles_of_those_who_convert_are_kaplan_meiers_and_the_rest_have_no_number():
    table = pd.read_csv(NEVER_HAPPENS)
    model, rows = trained(table.rename(columns={"days": "y"}), event="converted").model, table[["seats"]]
    answer = model.quantiles(from_python(rows), [0.1, 0.5])
    assert np.mean(answer.quantiles[:, 0]) == pytest.approx(12, abs=1.5)
    assert np.isnan(answer.quantiles[:, 1]).all()
    assert warning(answer.warnings, "never_reached")["count"] == 600
    assert model.cdf(from_python(rows), [80] * 600).cdf == pytest.approx(0.41, abs=0.03)

    assert model.diagnostics["never_ends"] == pytest.approx(0.58, abs=0.03)
    assert model.diagnostics["coverage"] == pytest.approx(model.diagnostics["tau"], abs=0.02)
    assert [each["code"] for each in model.warnings] == ["never_ends"]
    verdict = judge(model.diagnostics, model.rows)
    assert (verdict.verdict, "never end" in verdict.message) == ("ok", True)


def test_a_quantile_that_holds_its_share_but_loses_to_no_features_is_not_said_to_hold():
    """The figures are those of 0.2.0 on the same table."""
    scores = {
        "tau": [0.05, 0.1, 0.95],
        "coverage": [0.049, 0.098, 0.96],
        "highest_tau": 0.48,
        "censored": 0.58,
    }
    verdict = judge(scores | {"pinball": [18.6, 37.4, 9.5], "baseline_pinball": [13.7, 27.2, 9.5]}, 600)
    assert (verdict.verdict, "hold" in verdict.message) == ("uneven", False)


def test_the_share_follows_the_features_and_a_warning_gives_it(kept):
    ever = kept.model.cdf(ROWS, [250, 250])
    assert ever.cdf == pytest.approx(chance([0.1, 0.9]), abs=0.06)
    answer = kept.model.quantiles(ROWS, [0.05, 0.5])
    assert answer.quantiles[1, 1] == pytest.approx(
        stats.lognorm.ppf(0.5 / chance(0.9), 0.5) * np.exp(3), rel=0.15
    )
    assert np.isnan(answer.quantiles).tolist() == [[False, True], [False, False]]
    (notice,) = answer.warnings
    assert (notice["code"], notice["rows"]) == ("never_reached", [0])
    assert f"{ever.cdf[0]:.3g}" in notice["message"]

    assert json.loads(json_reply({"q": answer.quantiles}).body)["q"][0][1] is None
    assert b"".join(answer_csv(ROWS, answer)).splitlines()[1].endswith(b",")
    interval = kept.model.intervals(ROWS)
    assert np.isfinite(interval.lower).all()
    assert np.isnan(interval.upper).all()


def test_the_longer_a_case_is_open_the_less_likely_it_ends(kept):
    before, ever = (kept.model.cdf(ROWS, [day, day]).cdf[1] for day in (25, 1e9))
    still = (ever - before) / (1 - before)
    answer = kept.model.quantiles(from_python({"x": [0.9]}), [still - 0.05, still + 0.01], elapsed=25)
    assert answer.quantiles[0, 0] > 25
    assert np.isnan(answer.quantiles[0, 1])
    assert f"still does is {still:.3g}" in warning(answer.warnings, "never_reached")["message"]


@pytest.mark.parametrize("joint", [False, True])
def test_draws_never_end_as_often_as_cases_do(kept, joint):
    answer = kept.model.samples(ROWS, 4000, 0, joint=joint)
    assert np.isfinite(answer.samples).mean(axis=1) == pytest.approx(
        kept.model.cdf(ROWS, [1e9] * 2).cdf, abs=0.02
    )
    assert warning(answer.warnings, "never_reached")["count"] == 2


def test_a_mean_or_a_total_has_a_number_only_where_no_unending_case_is_in_it(kept):
    summary = kept.model.moments(ROWS, [0.5])
    assert np.isnan([summary.mean, summary.deviation, summary.mean_above[:, 0]]).all()
    assert np.isnan(summary.mean_below[0, 0])
    lower_half = ask(kept.model, {"x": [0.9]}, (np.arange(100) + 0.5) / 200)
    assert summary.mean_below[1, 0] == pytest.approx(lower_half.mean(), rel=0.01)
    assert "infinite" in warning(summary.warnings, "never_reached")["message"]

    both = np.prod(kept.model.cdf(ROWS, [1e9] * 2).cdf)
    totals = kept.model.totals(ROWS, [both - 0.02, both + 0.02])
    assert np.isnan(totals.quantiles).tolist() == [[False, True]]
    assert warning(totals.warnings, "never_reached")


def test_an_explanation_adds_up_where_there_is_a_number(kept):
    answer = kept.model.explain(ROWS, [0.5])
    assert np.isnan(answer.contributions[0]).all()
    assert answer.base + answer.contributions[1].sum() == pytest.approx(answer.quantiles[1])
    assert answer.contributions[1, 0, 0] < 0
    assert warning(answer.warnings, "never_reached_in_base")


def test_scores_are_finite_and_the_monitor_sees_a_change_of_the_share(kept):
    new = leads(1500, 1)
    scores, watched = kept.model.evaluate(from_python(new), target="y"), kept.watched(new)
    assert scores.coverage == pytest.approx(scores.tau, abs=0.04)
    assert watched["coverage"] == pytest.approx(scores.coverage, abs=1e-3)
    assert watched["pinball"] == pytest.approx(scores.pinball)
    assert watched["status"] == "ok"
    assert kept.watched(leads(600, 2, lambda x: 0.9))["drift"]["cause"] == "lower"

    ended = new[new.seen]
    scores = kept.model.evaluate(from_python(ended), target="y")
    assert np.isfinite([*scores.pinball, scores.crps, *kept.watched(ended)["pinball"]]).all()


def test_an_export_an_update_and_a_widening_keep_the_share(kept):
    imported = Export.from_bytes(Export(kept.model, None, None, None, 0.0, kept.lineage).to_bytes()).model
    np.testing.assert_array_equal(ask(imported, {"x": [0.1, 0.9]}), ask(kept.model, {"x": [0.1, 0.9]}))
    updated = kept.updated(leads(100, 3)).model
    assert updated.cdf(ROWS, [250, 250]).cdf == pytest.approx(chance([0.1, 0.9]), abs=0.06)

    x, before = np.array([[0.9]]), kept.model.predictor
    assert widened(before, 1.5).predict(x).quantiles([0.1]) < before.predict(x).quantiles([0.1])


def test_an_update_finds_the_share_once_the_follow_up_shows_it():
    young = trained(leads(300, followed=(0, 30)), event="seen")
    assert "never_ends" not in young.model.diagnostics
    older = young.updated(leads(140, 1, followed=(200, 300)))
    assert older.model.diagnostics["never_ends"] == pytest.approx(0.5, abs=0.08)


def test_an_upper_bound_takes_the_place_of_never():
    model = trained(leads(300, ending=lambda x: 0.5), event="seen", upper=365).model
    assert ask(model, {"x": [0.5]}, [0.9]) == 365
    assert model.moments(ROWS).mean == pytest.approx((23 + 365) / 2, rel=0.15)


def test_the_chart_says_why_its_bands_run_off(kept):
    assert "Some cases never end" in fan_chart(kept.model)


def test_the_estimator_gives_nan_with_a_warning_and_a_finite_score():
    rows = leads(300)
    estimator = QuantileGP(quantiles=0.5).fit(rows[["x"]], rows.y, event=rows.seen)
    with pytest.warns(QgpWarning, match="may never come"):
        assert np.isnan(estimator.predict(pd.DataFrame({"x": [0.1]})))
    assert np.isfinite(estimator.score(rows[["x"]], rows.y))


@pytest.mark.slow
@pytest.mark.parametrize("roles", [{"group": "firm"}, {"time": "day"}, {"time": "day", "group": "firm"}])
def test_groups_with_no_ending_and_later_days_get_the_share_and_honest_scores(roles):
    rng = np.random.default_rng(0)
    age = rng.integers(1, 300, 400)
    rows = leads(400, ending=lambda x: 0.3, followed=(age, age)).assign(day=np.array(days(300))[300 - age])
    rows["firm"] = [f"f{each}" for each in rng.integers(0, 6 if "time" in roles else 100, 400)]
    rows.loc[np.flatnonzero(~rows.seen)[:3], "firm"] = "none ended"
    model = trained(rows[["x", "y", "seen", *roles.values()]], event="seen", **roles).model

    new = from_python({"x": [0.5] * 3, "day": ["2024-11-01"] * 3, "firm": ["f1", "none ended", "new"]})
    assert model.cdf(new, [200] * 3).cdf == pytest.approx(0.3, abs=0.1)
    assert model.quantiles(new, 0.1).quantiles == pytest.approx(16, rel=0.4)
    assert model.diagnostics["never_ends"] == pytest.approx(0.7, abs=0.08)
    assert model.diagnostics["coverage"] == pytest.approx(model.diagnostics["tau"], abs=0.08)
    assert np.isnan(model.samples(new, 50, joint=True).samples).any()


def test_a_large_shop_that_always_sells_out_is_not_said_to_have_no_end():
    rng = np.random.default_rng(0)
    is_large = rng.random(300) < 0.3
    demand, stock = rng.poisson(np.where(is_large, 150, 10)), np.where(is_large, 100, 14)
    rows = {
        "shop": np.where(is_large, "large", "small"),
        "y": np.minimum(demand, stock),
        "seen": demand <= stock,
    }
    quantiles = ask(trained(rows, event="seen").model, {"shop": ["small", "large"]}, [0.5, 0.9])
    assert quantiles[0, 0] == pytest.approx(10, abs=1)
    assert (quantiles[1] > 100).all()


def test_before_endings_die_out_a_long_tail_does_not_drown_the_low_quantiles():
    rng = np.random.default_rng(0)
    x, y, limit = rng.random(600), 20 * rng.lognormal(2, 2.5, 600), rng.uniform(0, 100, 600)
    model = trained({"x": x, "y": np.minimum(y, limit), "seen": y <= limit}, event="seen").model
    tau = [0.05, 0.1, 0.25, 0.6]
    answer = model.quantiles(from_python({"x": np.linspace(0, 1, 20)}), tau)
    levels = stats.norm.cdf(np.log(answer.quantiles / 20), 2, 2.5)
    assert np.abs(levels - tau).mean(axis=0) == pytest.approx(0, abs=0.05)
    assert [each["code"] for each in answer.warnings if each["code"] != "extrapolation"] == [
        "beyond_follow_up"
    ]
