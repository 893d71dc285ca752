"""Subjects with a level and a slope of their own, whose truth is known."""

from functools import cache

import numpy as np
import pytest
from scipy import special

from qgp.core.data import Dataset, Roles
from qgp.core.scoring.diagnostics import TAU, summarise
from qgp.core.scoring.scores import pinball_loss
from qgp.core.state import dump, load
from tests.core.small import trained

pytestmark = pytest.mark.slow

VISITS = 8


def children(count, seed, visit_seed=0):
    """Columns: age, a birth weight that is as good as an id, and the id."""
    own, rng = np.random.default_rng(seed), np.random.default_rng([seed, visit_seed + 1])
    weight, level, slope = own.normal(size=(3, count))
    child = np.repeat(np.arange(count), VISITS)
    age = rng.uniform(-1, 1, len(child))
    y = 2 * age + weight[child] + level[child] + 0.3 * slope[child] * age + 0.3 * rng.normal(size=len(child))
    return np.c_[age, weight[child], child], y


def strangers(count):
    x, y = children(count, seed=1)
    x[:, 2] = -1 - x[:, 2]
    return x, y


@cache
def fitted(count=60, named=True):
    x, y = children(count, seed=0)
    if named:
        data = Dataset(x, y, np.ones(len(y)), np.array([0, 0, count]), Roles(group=2))
    else:
        data = Dataset.of(x[:, :2], y)
    return data, trained("auto", data)


def scores(fit, x, y):
    quantiles = fit.predictor.predict(x).quantiles(TAU)
    inside = np.mean((quantiles[:, 0] <= y) & (y <= quantiles[:, -1]))
    return inside, pinball_loss(y[:, None], quantiles, TAU).mean()


@pytest.mark.parametrize("count", [60, 300], ids=["exact", "sparse"])
def test_one_model_is_honest_about_new_groups_and_about_known_ones(count):
    data, fit = fitted(count)
    claimed = summarise(data, fit)
    new_coverage, new_loss = scores(fit, *strangers(400))
    known_coverage, known_loss = scores(fit, *children(count, seed=0, visit_seed=1))
    assert claimed["validation"] == "by_group"
    assert [new_coverage, known_coverage] == pytest.approx([0.9, 0.9], abs=0.05)
    assert np.mean(claimed["pinball"]) == pytest.approx(new_loss, rel=0.2)
    assert np.mean(claimed["known_groups"]["pinball"]) == pytest.approx(known_loss, rel=0.2)
    assert known_loss < new_loss / 2


def test_new_subjects_get_honest_ranges_though_no_column_names_them():
    data, fit = fitted(named=False)
    x, y = strangers(400)
    coverage, loss = scores(fit, x[:, :2], y)
    assert fit.dependence.subject == (1,)
    assert coverage == pytest.approx(0.9, abs=0.05)
    assert np.mean(summarise(data, fit)["new_groups"]["pinball"]) == pytest.approx(loss, rel=0.2)


def test_a_row_has_the_same_answer_among_rows_of_another_kind_and_after_storage():
    predictor = fitted()[1].predictor
    x = np.r_[children(60, seed=0)[0][:3], strangers(1)[0][:3]][[0, 3, 1, 4, 5, 2]]
    together = load(type(predictor), dump(predictor)).predict(x)
    alone = np.concatenate([predictor.predict(row[None]).quantiles(TAU) for row in x])
    assert together.quantiles(TAU) == pytest.approx(alone, abs=1e-6)
    assert together.cdf(alone[:, 1]) == pytest.approx(TAU[1], abs=1e-5)


def test_the_sum_over_a_new_group_has_an_honest_range(rng):
    predictor, (x, y) = fitted()[1].predictor, strangers(300)
    normal = predictor.copula(x).draw(400, rng)
    sums = predictor.predict(x).invert(special.ndtr(normal)).reshape(-1, VISITS, 400).sum(axis=1)
    low, high = np.quantile(sums, [0.05, 0.95], axis=1)
    truth = y.reshape(-1, VISITS).sum(axis=1)
    assert normal.std() == pytest.approx(1, abs=0.02)
    assert np.mean((low <= truth) & (truth <= high)) == pytest.approx(0.9, abs=0.06)


@pytest.mark.parametrize("sizes", [[1] * 5, [1] * 70, [1, 1, 1, 1, 300], [2] * 6, [40] * 5])
@pytest.mark.parametrize("kind", ["smooth", "zeros", "counts"])
def test_groups_of_any_sizes_give_ordered_answers(sizes, kind, rng):
    group = np.repeat(np.arange(len(sizes)), sizes)
    x = np.c_[rng.normal(size=len(group)), group]
    y = x[:, 0] + rng.normal(size=len(sizes))[group]
    y = {"smooth": y, "zeros": np.maximum(y, np.median(y)), "counts": np.round(2 * y)}[kind]
    data = Dataset(x, y, np.ones(len(y)), np.array([0, len(sizes)]), Roles(group=1))
    fit = trained("auto", data)
    quantiles = fit.predictor.predict(np.array([[0.0, 0], [0, -1], [np.nan, -2]])).quantiles(TAU)
    assert np.isfinite([*quantiles.ravel(), *summarise(data, fit)["pinball"]]).all()
    assert (np.diff(quantiles) >= 0).all()
