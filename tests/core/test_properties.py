"""What holds for every method, on every kind of table."""

import json
from dataclasses import replace

import numpy as np
import pytest

from qgp.core import methods
from qgp.core.data import UNSEEN, Dataset
from qgp.core.state import dump, load
from tests.core.small import trained

TAU = np.array([1e-9, 0.1, 0.5, np.nextafter(0.5, 1), 0.9, 1 - 1e-9])

pytestmark = pytest.mark.parametrize("method", methods.METHODS)


def table(rows=60, columns=2, noise=0.2):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (rows, columns))
    return Dataset.of(x, np.sin(3 * x[:, 0]) + noise * rng.normal(size=rows))


def quantiles(method, data, x=None, tau=(0.1, 0.5, 0.9)):
    return trained(method, data).predictor.predict(data.x if x is None else x).quantiles(tau)


def centre_and_spread(model, x):
    """The mean and deviation, if the distribution is Gaussian."""
    low, middle, high = model.predict(np.array(x, float)).quantiles([0.1587, 0.5, 0.8413]).T
    return middle, (high - low) / 2


def hard_tables():
    data, rng = table(), np.random.default_rng(1)
    x, y, first = data.x, data.y, np.arange(60) == 0
    weight = np.where(first, 60, 1e-200)
    return {
        "five rows": table(rows=5, columns=3),
        "no features": Dataset(x[:, :0], y, np.ones(60), np.zeros(0, int)),
        "a thousand columns": table(rows=30, columns=1000),
        "no noise": table(noise=0),
        "a straight line": Dataset.of(x, x @ [1, 2]),
        "collinear columns": Dataset.of(np.c_[x, x, x.sum(axis=1)], y),
        "a wild y": Dataset.of(x, np.where(first, 1e10, y)),
        "a wild x": Dataset.of(np.where(first[:, None], 1e200, x), y),
        "many zeros": Dataset.of(x, np.maximum(y, 0)),
        "two values of x and y": Dataset.of(x[:, 0] > 0, x[:, 0] > 0),
        "one value and gaps": Dataset.of(np.where(x > 0, 3, np.nan), y),
        "a level per row": Dataset(rng.permutation(60)[:, None] * 1.0, y, np.ones(60), np.array([5000])),
        "all weight on one row": replace(data, weight=weight),
    }


@pytest.mark.parametrize("name", hard_tables())
def test_the_invariants_hold_on_hard_tables(method, name):
    data, steps = hard_tables()[name], []
    fit = trained(method, data, progress=lambda fraction, stage: steps.append(fraction))
    odd = np.outer([np.nan, 1e300, -1e300, 0.123], np.ones(len(data.levels)))
    x = np.r_[data.x[:20], np.where(data.levels > 0, UNSEEN, odd)]
    distribution = fit.predictor.predict(x)
    batch = distribution.quantiles(TAU)
    for answers in batch, fit.scored.distribution.quantiles(TAU):
        assert np.isfinite(answers).all()
        assert (np.diff(answers) >= 0).all()
    alone = [fit.predictor.predict(row[None]).quantiles(TAU[:1])[0, 0] for row in x]
    assert alone == pytest.approx(batch[:, 0], abs=1e-6 * data.y.std(), rel=0)
    nudge = 1e-9 * (np.abs(batch[:, 1]) + np.ptp(batch[:, [1, 4]], axis=1)) + 1e-300
    assert (distribution.cdf(batch[:, 1] - nudge) <= 0.1 + 1e-4).all()
    assert (distribution.cdf(batch[:, 1] + nudge) >= 0.1 - 1e-4).all()
    restored = load(type(fit.predictor), dump(fit.predictor))
    assert np.array_equal(restored.predict(x).quantiles(TAU), batch)
    assert steps == sorted(steps)
    assert 0 <= steps[0] <= steps[-1] <= 1
    assert fit.relevance.shape == data.levels.shape
    json.dumps([fit.hyperparameters, fit.relevance.tolist()], allow_nan=False)


def test_the_same_request_gives_the_same_model(method):
    assert np.array_equal(quantiles(method, table()), quantiles(method, table()))


@pytest.mark.parametrize(("scale", "shift"), [(50_000, -7e6), (1e-200, 0), (1e200, 0)])
def test_quantiles_follow_a_change_of_unit_in_y(method, scale, shift):
    data = table()
    moved = quantiles(method, replace(data, y=scale * data.y + shift))
    assert (moved - shift) / scale == pytest.approx(quantiles(method, data), abs=1e-6)


@pytest.mark.parametrize(("scale", "shift"), [(100, 1e13), ([1e-12, 1e200], 0)])
def test_quantiles_ignore_a_change_of_unit_in_x(method, scale, shift):
    data = replace(table(), x=np.round(50 * table().x))
    moved = quantiles(method, replace(data, x=data.x * scale + shift))
    assert moved == pytest.approx(quantiles(method, data), abs=1e-6)


def test_noise_is_learned_from_repeats_at_three_places(method):
    x = np.repeat([0.0, 1.0, 2.0], 80)
    y = np.random.default_rng(0).normal(5 * x**2, 2)
    centre, spread = centre_and_spread(trained(method, Dataset.of(x, y)).predictor, [[0], [1], [2]])
    assert centre == pytest.approx([0, 5, 20], abs=0.5)
    assert spread == pytest.approx(2, rel=0.2)


def test_a_far_row_is_no_narrower_than_the_edge(method):
    rng = np.random.default_rng(0)
    x = np.linspace(-1, 1, 120)
    model = trained(method, Dataset.of(x, np.maximum(x, 0) * rng.normal(size=120))).predictor
    quiet, edge, *far = centre_and_spread(model, [[-0.5], [1], [3], [1e6]])[1]
    assert min(far) >= 0.99 * edge
    assert method in ("qgp", "sparse_qgp") or quiet < edge / 20


def test_categories_and_gaps_carry_information(method):
    rng = np.random.default_rng(0)
    x = np.c_[rng.integers(3, size=150), np.where(rng.random(150) < 0.3, np.nan, rng.normal(size=150))]
    y = np.array([0, 4, 1])[x[:, 0].astype(int)] + 2 * np.isnan(x[:, 1]) + rng.normal(0, 0.2, 150)
    model = trained(method, Dataset(x, y, np.ones(150), np.array([3, 0]))).predictor
    centre, spread = centre_and_spread(model, [[0, 0], [1, 0], [2, 0], [2, np.nan], [UNSEEN, 0]])
    assert centre[:4] == pytest.approx([0, 4, 1, 3], abs=0.2)
    assert spread[4] > 3 * spread[0]


def test_weights_tilt_the_distribution(method):
    rng = np.random.default_rng(0)
    heavy = np.arange(200) % 2 == 0
    data = Dataset.of(rng.uniform(size=200), np.where(heavy, 10.0, 0.0) + rng.normal(size=200))
    model = trained(method, replace(data, weight=np.where(heavy, 1.8, 0.2))).predictor
    predicted = model.predict(np.array([[0.5]]))
    if method == "auto":
        assert predicted.cdf(np.array([5.0])) == pytest.approx(0.1, abs=0.04)
    else:
        assert (predicted.mean[0], predicted.deviation[0]) == pytest.approx((9, 10**0.5), abs=0.4)


def test_relevance_finds_the_column_that_matters(method):
    relevance = trained(method, table(columns=4)).relevance
    assert relevance[0] > 5 * relevance[1:].max()
