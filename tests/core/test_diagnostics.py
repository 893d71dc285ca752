from dataclasses import replace

import numpy as np
import pytest

from qgp.core import methods
from qgp.core.data import Dataset
from qgp.core.scoring.diagnostics import TAU, summarise
from qgp.core.scoring.scores import pinball_loss
from tests.core.small import trained


def wave(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, rows)
    return Dataset.of(x, 50 * np.sin(2 * x) + rng.normal(0, 10, rows))


@pytest.mark.parametrize("method", ["auto", "qgp"])
def test_scores_foretell_those_on_new_rows(method):
    data, new = wave(400), wave(5000, seed=1)
    fit = trained(method, data)
    summary = summarise(data, fit)
    loss = pinball_loss(new.y[:, None], fit.predictor.predict(new.x).quantiles(TAU), TAU).mean(axis=0)
    assert summary["pinball"] == pytest.approx(loss, rel=0.15)
    assert summary["coverage"] == pytest.approx(summary["tau"], abs=0.05)
    assert sum(summary["baseline_pinball"]) > 3 * sum(summary["pinball"])


def test_baseline_is_the_weighted_quantile_of_the_other_rows():
    weight = np.random.default_rng(0).lognormal(size=30)
    data = replace(wave(30), weight=weight / weight.mean())
    others = [data.take(np.arange(30) != row) for row in range(30)]
    quantiles = [np.quantile(rest.y, TAU, weights=rest.weight, method="inverted_cdf") for rest in others]
    expected = np.average(pinball_loss(data.y[:, None], quantiles, TAU), axis=0, weights=weight)
    assert summarise(data, trained("qgp", data))["baseline_pinball"] == pytest.approx(expected)


@pytest.mark.parametrize("method", methods.METHODS)
def test_copies_of_rows_do_not_flatter(method):
    once = wave(61)
    thrice = once.take(np.tile(np.arange(61), 3))
    expected, summary = (summarise(data, trained(method, data)) for data in (once, thrice))
    assert summary["pinball"] == pytest.approx(expected["pinball"], rel=1e-3)
    assert summary["baseline_pinball"] == pytest.approx(expected["baseline_pinball"], rel=0.05)


def test_bounds_apply_to_the_held_out_quantiles():
    data = wave(100)
    data = replace(data, y=np.maximum(data.y, 0))
    fit = trained("qgp", data)
    free, bounded = summarise(data, fit), summarise(data, fit, lower=0)
    assert bounded["pinball"][0] < free["pinball"][0]
    assert bounded["coverage"][0] > 0.3 > free["coverage"][0]
