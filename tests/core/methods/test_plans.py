"""A plan and the rows fix the model: nothing else passes from a search to a fit."""

from dataclasses import replace

import numpy as np
import pytest

from qgp.core import methods
from qgp.core.data import Dataset, Roles, StalePlanError
from qgp.core.gp import sparse, tuning
from qgp.core.learners.warped_gp.plan import WarpedGPPlan
from qgp.core.state import dump, load
from tests.core.small import CONFIG


def table(kind, rows=120):
    rng = np.random.default_rng(0)
    x = np.c_[rng.uniform(-1, 1, (rows, 2)), np.arange(rows) % 12, np.arange(rows) // 12]
    y = 3 * (x[:, 0] > 0) * (x[:, 1] > 0) + np.sin(x[:, 2]) + 0.3 * rng.normal(size=rows)
    data = Dataset(x, y, np.ones(rows), np.array([0, 0, 12, 0]))
    changes = {
        "zeros": {"y": np.maximum(y, 0)},
        "groups": {"roles": Roles(group=2)},
        "time": {"roles": Roles(group=2, time=3), "y": np.exp(y / 3)},
        "censored": {"y": np.minimum(y, 2 + x[:, 0]), "seen": y < 2 + x[:, 0]},
    }
    return replace(data, **changes.get(kind, {}))


def answers(fit, x):
    later = x + np.eye(x.shape[1])[-1] * 20
    return np.r_[
        fit.predictor.predict(np.r_[x, later]).quantiles([0.1, 0.9]),
        fit.scored.distribution.quantiles([0.1, 0.9]),
    ]


@pytest.mark.parametrize(
    ("method", "kind"),
    [
        *(("auto", kind) for kind in ("zeros", "groups", "time", "censored")),
        *((each, "plain") for each in methods.METHODS),
    ],
)
def test_a_stored_plan_gives_the_very_model_of_training_with_no_tuning(method, kind, monkeypatch):
    data = table(kind)
    plan, fit = methods.search(method, data)
    monkeypatch.setattr(tuning, "Evidence", None)
    again = methods.fit(data, load(methods.Plan, dump(plan)))
    assert np.array_equal(answers(again, data.x), answers(fit, data.x))


@pytest.mark.slow
def test_training_conditions_a_sparse_gp_once_and_its_plan_holds_the_metric(rng, monkeypatch):
    x, conditioned, condition = rng.uniform(-1, 1, (2100, 2)), [], sparse.SparseGP.condition
    data = Dataset.of(x, np.sign(np.sin(17 * x[:, 0]) * np.sin(15 * x[:, 1])) + 0.8 * rng.normal(size=2100))
    monkeypatch.setattr(
        sparse.SparseGP, "condition", lambda *given: conditioned.append(len(given[2])) or condition(*given)
    )
    plan, fit = methods.search("auto", data)
    assert conditioned == [CONFIG.pilot_inducing_points, CONFIG.noisy_inducing_points]
    assert plan.found.usual.learners[0].metric
    assert np.array_equal(answers(methods.fit(data, plan), x[:50]), answers(fit, x[:50]))


@pytest.fixture(scope="module")
def plan():
    return methods.search("auto", table("plain"))[0]


def test_a_plan_serves_more_rows_with_new_levels(plan):
    data = table("plain", 170)
    x, y = data.x.copy(), data.y.copy()
    x[120:150, 2], y[120:150] = 12, y[120:150] - np.sin(x[120:150, 2]) + 3
    fit = methods.fit(replace(data, x=x, y=y, levels=np.array([0, 0, 13, 0])), plan)
    assert fit.predictor.predict(np.array([[-0.5, -0.5, 12, 11]])).quantiles([0.5]) == pytest.approx(
        3, abs=0.6
    )


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (table("zeros"), "exact values"),
        (table("censored"), "first censored rows"),
        (replace(table("plain"), x=np.r_[[[np.nan, 0, 0, 0]], table("plain").x[1:]]), "encoded"),
        (table("plain", 6300), "too many for an exact GP"),
    ],
)
def test_a_plan_that_no_longer_suits_the_rows_says_why(plan, data, cause):
    with pytest.raises(StalePlanError, match=cause):
        methods.fit(data, plan)


def test_a_kernel_with_many_parameters_for_its_rows_hands_on_its_degrees_of_freedom(rng):
    x = rng.normal(size=(60, 20))
    data = Dataset.of(x, x[:, :5].sum(axis=1) + rng.normal(size=60))
    plan, _ = methods.search("auto", data)
    gps = [each for each in plan.found.usual.learners if isinstance(each, WarpedGPPlan)]
    assert min(each.degrees_of_freedom for each in gps) > 1

    def widths(freedom):
        usual = replace(plan.found.usual, learners=(replace(gps[0], degrees_of_freedom=freedom),))
        fit = methods.fit(data, replace(plan, found=replace(plan.found, usual=usual)))
        return np.ptp(fit.predictor.predict(x).quantiles([0.1, 0.9]), axis=1).mean()

    assert widths(12) / widths(0) == pytest.approx(1 + 12 / 60, abs=0.05)
