"""`auto` against the truth, on simulated tables."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

from qgp.core.data import Dataset
from qgp.core.scoring.scores import pinball_loss
from tests.core.small import trained

TAU = np.array([0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95])


def signal(x):
    return np.sin(3 * x[:, :1]) + x[:, 1:2]


def two_humps(x, u):
    return (
        signal(x)
        + np.where(u < 0.4, -2, 2)
        + 0.4 * special.ndtri(np.where(u < 0.4, u / 0.4, (u - 0.4) / 0.6))
    )


def often_zero(x, u):
    chance = special.expit(3 * x[:, :1])
    rest = special.ndtri(np.maximum((u - chance) / (1 - chance), 1e-9))
    return np.where(u <= chance, 0, np.exp(x[:, 1:2] + 0.7 * rest))


QUANTILE_FUNCTIONS = {
    "varying noise": lambda x, u: signal(x) + 0.4 * np.exp(x[:, 2:]) * special.ndtri(u),
    "skewed": lambda x, u: signal(x) + stats.expon.ppf(u),
    "log-normal": lambda x, u: np.exp(signal(x) + 0.7 * special.ndtri(u)),
    "heavy-tailed": lambda x, u: signal(x) + 0.4 * stats.t.ppf(u, 2),
    "two humps": two_humps,
    "often zero": often_zero,
    "counts": lambda x, u: stats.poisson.ppf(u, np.exp(signal(x))),
    "proportions": lambda x, u: stats.beta.ppf(u, np.exp(signal(x)), 1.5),
}


def simulate(kind, rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (rows, 3))
    return Dataset.of(x, QUANTILE_FUNCTIONS[kind](x, rng.random((rows, 1)))[:, 0])


def quantiles(data, x, method="auto", tau=TAU):
    return trained(method, data).predictor.predict(x).quantiles(tau)


def loss(data, found):
    return pinball_loss(data.y[:, None], found, TAU).mean()


@pytest.mark.parametrize("kind", QUANTILE_FUNCTIONS)
def test_quantiles_are_nearly_as_good_as_the_true_ones(kind):
    new = simulate(kind, 4000, 1)
    found = quantiles(simulate(kind, 600, 0), new.x)
    assert loss(new, found) < 1.05 * loss(new, QUANTILE_FUNCTIONS[kind](new.x, TAU))
    chance = 4 * np.sqrt(TAU * (1 - TAU) / 600)
    assert ((new.y[:, None] < found).mean(axis=0) < TAU + chance).all()
    assert ((new.y[:, None] <= found).mean(axis=0) > TAU - chance).all()


def test_a_table_too_large_for_the_exact_gp_is_as_accurate():
    new = simulate("skewed", 4000, 1)
    fit = trained("auto", simulate("skewed", 12_000, 0))
    assert fit.hyperparameters["members"][0]["support_points"] <= 1000
    found = fit.predictor.predict(new.x).quantiles(TAU)
    assert loss(new, found) < 1.01 * loss(new, QUANTILE_FUNCTIONS["skewed"](new.x, TAU))


def test_the_valley_between_two_humps_stays_nearly_empty():
    new = simulate("two humps", 200, 1)
    found = trained("auto", simulate("two humps", 600, 0)).predictor.predict(new.x)
    middle = signal(new.x)[:, 0]
    assert np.mean(found.cdf(middle + 0.7) - found.cdf(middle - 0.7)) < 0.08  # a Gaussian puts 0.27 there


def test_a_spike_is_exact_with_a_few_hundred_rows():
    x = np.array([[0.9, 0, 0], [-0.9, 0, 0]])
    found = trained("auto", simulate("often zero", 300, 0)).predictor.predict(x)
    mostly, seldom = found.quantiles([1e-6, 0.25, 0.75])
    assert mostly.tolist() == [0, 0, 0]
    assert seldom[0] == 0 < seldom[1]
    assert found.cdf(np.zeros(2)) == pytest.approx(special.expit(3 * x[:, 0]), abs=0.08)
    assert found.cdf(np.full(2, -1e-9)).tolist() == [0, 0]


def test_counts_get_whole_numbers_that_go_beyond_the_data():
    data = simulate("counts", 400, 0)
    found = quantiles(data, data.x, tau=[1e-9, 0.3, 0.9, 1 - 1e-9])
    assert np.array_equal(found, np.rint(found))
    assert found.min() == 0
    assert found.max() > data.y.max()


@pytest.mark.parametrize(("columns", "noise"), [(1, 0.3), (4, 0.1), (12, 0.002)])
def test_auto_keeps_up_where_the_papers_assumptions_hold(columns, noise):
    rng = np.random.default_rng(0)
    x = 0.8 * rng.normal(size=(1500, 2)) @ rng.normal(size=(2, columns)) + 0.3 * rng.normal(
        size=(1500, columns)
    )
    waves = rng.normal(size=(columns, 300)) / (1.5 * columns**0.5)  # a draw from a squared-exponential GP
    y = np.cos(x @ waves + rng.uniform(0, 7, 300)) @ rng.normal(size=300) / 150**0.5
    data = Dataset.of(x, y + noise * rng.normal(size=1500))
    old, new = data.take(slice(300)), data.take(slice(300, None))
    assert loss(new, quantiles(old, new.x)) < 1.05 * loss(new, quantiles(old, new.x, "qgp"))


@pytest.mark.parametrize(("field", "value"), [("y", 1e9), ("y", -1e9), ("x", 1e9)])
def test_one_wild_value_leaves_the_rest_alone(field, value):
    data, new = simulate("varying noise", 400, 0), simulate("varying noise", 2000, 1)
    spoiled = getattr(data, field).copy()
    spoiled.flat[7] = value
    clean, found = quantiles(data, new.x), quantiles(replace(data, **{field: spoiled}), new.x)
    assert np.abs(found - clean).mean() < 0.04 * data.y.std()
    assert loss(new, found) < 1.02 * loss(new, clean)


@pytest.mark.parametrize("code", [999_999, 1e12])
def test_two_wild_values_leave_the_rest_alone(code):
    data, new = simulate("varying noise", 300, 0), simulate("varying noise", 2000, 1)
    spoiled = replace(data, y=np.r_[code, code, data.y[2:]])
    assert loss(new, quantiles(spoiled, new.x)) < 1.05 * loss(new, quantiles(data, new.x))


@pytest.mark.parametrize("seed", range(3))
def test_rows_off_the_data_get_wider_answers_but_no_absurd_ones(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(500, 1)) + 0.05 * rng.normal(size=(500, 3))
    y = np.exp(x[:, 0] + np.cos(20 * (x[:, 1] - x[:, 2])) / 3 + 0.02 * rng.normal(size=500))
    width = np.diff(quantiles(Dataset.of(x, y), np.r_[x, 0.5 * rng.normal(size=(200, 3))], tau=[0.05, 0.95]))
    assert np.median(width[500:]) > 2 * np.median(width[:500])
    assert width.max() < 3 * y.max()


def test_a_spike_below_zero_leaves_the_rest_positive():
    data = simulate("log-normal", 300, 0)
    found = quantiles(
        replace(data, y=np.r_[-np.ones(40), data.y[40:]]), data.x, tau=np.linspace(0.01, 0.3, 300)
    )
    assert ((found == -1) | (found >= 0)).all()


@pytest.mark.parametrize("counts", [10, np.arange(20) + 5])
def test_a_category_that_fixes_y_is_looked_up(counts):
    level, price = np.repeat(np.arange(20), counts), np.random.default_rng(0).normal(size=20)
    data = Dataset(level[:, None] * 1.0, price[level], np.ones(len(level)), np.array([20]))
    assert (quantiles(data, data.x) == data.y[:, None]).all()


def test_five_rows_give_honestly_wide_answers():
    inside = []
    for seed in range(25):
        new = simulate("varying noise", 100, 100 + seed)
        low, high = quantiles(simulate("varying noise", 5, seed), new.x, tau=[0.05, 0.95]).T
        inside.append((low <= new.y) & (new.y <= high))
    assert 0.85 < np.mean(inside) < 0.99


def test_many_columns_for_the_rows_do_not_narrow_the_intervals():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1200, 60))
    y = x[:, 0] + np.abs(x[:, 1]) + rng.normal(size=1200)
    low, high = quantiles(Dataset.of(x[:200], y[:200]), x[200:], tau=[0.05, 0.95]).T
    assert np.mean((low <= y[200:]) & (y[200:] <= high)) == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize(("rows", "levels"), [(400, 50), (1500, 450)])
def test_many_levels_are_learned_and_no_row_sees_its_own_y(rows, levels):
    rng = np.random.default_rng(0)
    level, (effect, trait) = rng.integers(levels, size=rows + 2000), rng.normal(size=(2, levels))
    y = effect[level] + rng.normal(size=len(level))
    data = Dataset(np.c_[level, trait[level]], y, np.ones(len(y)), np.array([levels, 0]))
    old, new = data.take(slice(rows)), data.take(slice(rows, None))
    count, total = (np.bincount(level[:rows], v, levels)[level[rows:], None] for v in (None, old.y))
    bayes = total / (count + 1) + np.sqrt(1 + 1 / (count + 1)) * special.ndtri(TAU)
    found = quantiles(old, new.x)
    assert loss(new, found) < 1.04 * loss(new, bayes)
    assert np.mean((found[:, 0] < new.y) & (new.y < found[:, -1])) == pytest.approx(0.9, abs=0.04)


def test_a_code_given_as_a_number_is_recognised():
    rng = np.random.default_rng(0)
    code, other = rng.integers(80, size=1600), rng.normal(size=1600)
    truth = rng.normal(size=80)[code] + other
    data = Dataset.of(np.c_[code, other], truth + 0.2 * rng.normal(size=1600))
    old, new = data.take(slice(600)), data.take(slice(600, None))
    assert loss(new, quantiles(old, new.x)) < 1.25 * loss(new, truth[600:, None] + 0.2 * special.ndtri(TAU))


def test_intervals_are_calibrated_where_there_is_next_to_no_noise():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 3, (2400, 3))
    y = x[:, 0] * x[:, 1] + 1e-4 * rng.normal(size=2400)
    low, high = quantiles(Dataset.of(x[:400], y[:400]), x[400:], tau=[0.05, 0.95]).T
    assert np.mean((low <= y[400:]) & (y[400:] <= high)) == pytest.approx(0.9, abs=0.05)


def test_progress_names_its_stages_and_rises_in_many_steps():
    steps = []
    trained("auto", simulate("often zero", 5400, 0), progress=lambda *step: steps.append(step))
    fractions, stages = zip(*steps, strict=True)
    assert np.diff(fractions).min() >= 0
    assert len(set(fractions)) > 20
    assert fractions[-1] > 0.95
    assert all(stages)
    assert {"tuning the kernel", "stacking", "fitting spikes"} <= set(stages)
