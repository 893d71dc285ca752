"""What another seed, or a few more rows, may not change."""

from functools import cache

import numpy as np
import pytest

from qgp.core import methods
from qgp.core.data import Dataset
from qgp.core.scoring.diagnostics import TAU, summarise
from qgp.core.scoring.scores import pinball_loss
from tests.core.small import trained

pytestmark = pytest.mark.slow


def test_another_seed_hardly_moves_the_quantiles_of_a_small_table():
    rng = np.random.default_rng(2)
    x = rng.normal(size=(1400, 8))
    x[:, 5:] = np.round(3 * x[:, 5:])
    level = x[:, 0] + np.sin(2 * x[:, 1]) * x[:, 2] + 0.5 * np.abs(x[:, 3])
    level += 0.3 * np.sin(3 * x[:, 5]) * x[:, 4]
    y = np.exp(0.3 * level + 0.15 * np.exp(0.3 * x[:, 4]) * rng.standard_t(5, size=1400))
    fits = [trained("auto", Dataset.of(x[:1100], y[:1100]), seed=seed) for seed in (0, 1)]
    first, second = (fit.predictor.predict(x[1100:]).quantiles(np.array([0.1, 0.5, 0.9])) for fit in fits)
    assert np.median(np.abs(first - second) / np.ptp(first, axis=1, keepdims=True)) < 0.02


def fine_detail(rng):
    x = rng.uniform(-1, 1, (7000, 3))
    a, b, c = x.T
    y = 2 * np.sin(7 * a + 3 * c) * np.sin(6 * b) + np.sin(9 * a * c - 8 * b) + 0.2 * rng.normal(size=7000)
    return x, y


@cache
def searched(seed):
    """All rows' x and y, the first 3,000 rows, and the plan and the fit for those."""
    x, y = fine_detail(np.random.default_rng(seed))
    data = Dataset.of(x[:3000], y[:3000])
    return x, y, data, *methods.search("auto", data)


def test_neither_a_seed_nor_an_update_with_a_few_rows_moves_a_sparse_gp():
    x, y, old, plan, first = searched(0)
    fits = first, trained("auto", old, seed=1), methods.fit(Dataset.of(x[:3010], y[:3010]), plan)
    before, *others = (fit.predictor.predict(x[6000:]).quantiles(np.array([0.1, 0.5, 0.9])) for fit in fits)
    for after in others:
        assert np.median(np.abs(after - before) / np.ptp(before, axis=1, keepdims=True)) < 0.03


@pytest.mark.parametrize("seed", [0, 1])
def test_detail_beyond_the_inducing_points_is_kept_and_scored_as_new_rows_find_it(seed):
    """Held out beside neighbours that had seen its y, a row would seem far harder than a new one."""
    x, y, data, _, fit = searched(seed)
    assert fit.hyperparameters["members"][0]["local"]
    loss = pinball_loss(y[3000:, None], fit.predictor.predict(x[3000:]).quantiles(TAU), TAU).mean()
    assert np.mean(summarise(data, fit)["pinball"]) == pytest.approx(loss, rel=0.06)
