import numpy as np
import pytest

from qgp.core.data import Dataset
from qgp.core.learners.forest.trees import Grower
from qgp.core.scoring.diagnostics import TAU, summarise
from qgp.core.scoring.scores import pinball_loss
from tests.core.small import trained


def test_a_tree_cuts_at_the_step_and_its_leaves_hold_enough_of_its_bag(rng):
    x = np.c_[rng.normal(size=300), rng.integers(10, size=300)]
    bags = rng.random((4, 300)) < 0.7
    trees = Grower(x, (x[:, 1] > 6) + 0.1 * x[:, 0], np.ones(2), 16, 5).grow(bags, rng)
    assert (trees.column[:4].tolist(), np.floor(trees.threshold[:4]).tolist()) == ([1] * 4, [6] * 4)
    assert trees.is_sound()
    leaves, rows = np.unique(trees.leaves(x)[bags.T], return_counts=True)
    assert np.array_equal(leaves, np.flatnonzero(trees.threshold == np.inf))
    assert rows.min() >= 5


def tariff(rows, rng):
    x = rng.uniform(size=(rows, 5))
    price = (
        10 * (x[:, 0] > 0.5) * (x[:, 1] > 0.3)
        + 6 * (x[:, 2] > 0.7) * (x[:, 0] < 0.8)
        - 4 * (x[:, 3] > x[:, 1].round())
    )
    return x, price, price + rng.normal(size=rows)


@pytest.mark.slow
def test_sharp_rules_are_learned_and_the_scores_hold_on_new_rows(rng):
    (x, _, y), (new, price, new_y) = tariff(1500, rng), tariff(5000, rng)
    data = Dataset.of(x, y)
    fit = trained("auto", data)
    loss = pinball_loss(new_y[:, None], fit.predictor.predict(new).quantiles(TAU), TAU).mean()
    true_quantiles = price[:, None] + np.quantile(new_y - price, TAU)
    assert loss < 1.25 * pinball_loss(new_y[:, None], true_quantiles, TAU).mean()
    assert np.mean(summarise(data, fit)["pinball"]) == pytest.approx(loss, rel=0.12)


@pytest.mark.slow
def test_a_smooth_table_does_not_pay_for_a_forest(rng):
    x = rng.normal(size=(600, 3))
    fit = trained("auto", Dataset.of(x, x.sum(axis=1) + 0.3 * rng.normal(size=600)))
    assert {member["learner"] for member in fit.hyperparameters["members"]} == {"warped_gp"}


@pytest.mark.parametrize("seed", range(3))
def test_a_curve_along_one_column_takes_no_forest_for_a_small_gain(seed):
    rng = np.random.default_rng(seed)
    age = rng.exponential(4, 150)
    fit = trained("auto", Dataset.of(age, (5 + 25 * np.exp(-age / 2)) * rng.lognormal(0, 0.25, 150)))
    assert {member["learner"] for member in fit.hyperparameters["members"]} == {"warped_gp"}
