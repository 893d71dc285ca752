"""Warps, encodings, regressions, tables and stacking, each against a case with a known answer."""

import numpy as np
import pytest
from scipy import special, stats

from qgp.core.auto import ridge, shape, stacking, warps
from qgp.core.auto.effects import fit_effects
from qgp.core.auto.encoding import Encoder
from qgp.core.auto.neighbours import Neighbours
from qgp.core.auto.numerics import fences, truncated
from qgp.core.auto.shape import LEVELS, SCORES
from qgp.core.auto.spikes import fit_echo
from qgp.core.data import UNSEEN, Dataset


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("power", [0, 0.25, 0.5, 1])
@pytest.mark.parametrize(("sign", "shift"), [(1, 0), (1, -2), (-1, 0)])
def test_a_warp_rises_and_is_undone_everywhere(power, sign, shift, rng):
    warp = warps.Warp.fit(sign * rng.lognormal(size=100) + shift, power)
    y = np.array([-1e3, -1, 0, 1e-3, 1, 10, 1e3])
    assert (np.diff(warp.forward(y)) > 0).all()
    assert warp.backward(warp.forward(y)) == pytest.approx(y, abs=1e-6)


def test_the_log_is_tried_where_effects_multiply(rng):
    x = rng.normal(size=(500, 2))
    t = x.sum(axis=1) + 0.3 * rng.normal(size=500)
    assert (
        warps.powers(x, np.exp(t)) == warps.powers(x, np.exp(t) - 1) == warps.powers(x, -np.exp(t)) == [0, 1]
    )
    assert warps.powers(x, t + 6) == warps.powers(x, t) == [1]


def test_only_a_weight_above_the_root_of_the_count_is_cut():
    assert truncated(np.arange(1.0, 101)) == pytest.approx(np.arange(1, 101) / 50.5)
    assert truncated(np.r_[np.ones(99), 1e6])[[0, -1]] == pytest.approx([90 / 99, 10])


def test_fences_shut_out_codes_but_not_a_heavy_tail(rng):
    assert fences(np.r_[rng.normal(size=100), [999_999] * 3], 0.001)[1] < 30
    tail = np.sort(rng.lognormal(0, 3, 100))
    assert fences(tail, 0.001)[1] > tail[-2]


def test_a_skewed_column_is_straightened_and_a_symmetric_one_is_not(rng):
    z = rng.normal(size=500)
    x = np.c_[np.exp(2 * z), z]
    skewed, symmetric = Encoder.fit(x, np.zeros(2, int))(x).T
    assert np.corrcoef(skewed, z)[0, 1] > 0.95
    assert symmetric == pytest.approx(stats.zscore(z), abs=1e-6)


def test_each_category_cell_raises_one_flag_and_rare_levels_share_the_unseen_ones():
    encoder = Encoder.fit(np.array([[0], [0], [1], [1], [2], [np.nan]]), np.array([3]))
    flags = encoder(np.array([[0], [1], [np.nan], [2], [UNSEEN]]))
    assert np.count_nonzero(flags, axis=1).tolist() == [1] * 5
    assert len(set(flags[:4].argmax(axis=1))) == 4
    assert np.array_equal(flags[3], flags[4])


def test_a_rows_level_effect_owes_nothing_to_its_own_y(rng):
    y = rng.normal(size=2000)
    data = Dataset(rng.integers(700, size=(2000, 1)) * 1.0, y, np.ones(2000), np.array([700]))
    (effects,), (values,) = fit_effects(data)
    assert np.corrcoef(effects(data.x)[:, 0], y)[0, 1] > 0.4
    assert abs(np.corrcoef(values[:, 0], y)[0, 1]) < 0.07
    assert effects(np.array([[UNSEEN]])).tolist() == [[0, 1]]


def test_the_scale_regression_recovers_a_bend(rng):
    x = rng.uniform(-1, 1, (4000, 2))
    truth = 1.5 * np.abs(x[:, 0])
    regression, left_out = ridge.log_scale(x, 0, np.exp(truth) * rng.normal(size=4000), np.ones(4000))
    assert (regression(x) - truth).std() < 0.07
    assert (left_out - truth).std() < 0.07
    assert regression(np.array([[1e9, 0]])) == pytest.approx(regression(np.array([[1.0, 0]])))


def test_the_logistic_regression_recovers_the_odds(rng):
    x = rng.uniform(-1, 1, (4000, 2))
    chance = special.expit(2 * x[:, 0] - 1)
    regression, _ = ridge.log_odds(x, 0, 1.0 * (rng.random(4000) < chance), np.ones(4000))
    assert np.abs(special.expit(regression(x)) - chance).mean() < 0.025


@pytest.mark.parametrize("seed", range(5))
def test_the_logistic_regression_does_not_diverge_on_a_sharp_edge_with_exceptions(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(3000, 1)) + 0.4 * rng.normal(size=(3000, 8))
    chance = special.expit(np.where(x[:, 0] < -1.7, 1, -5))
    regression, _ = ridge.log_odds(x, 1, 1.0 * (rng.random(3000) < chance), np.ones(3000))
    assert np.abs(special.expit(regression(x)) - chance).mean() < 0.03


def test_a_table_leaves_its_prior_only_when_the_data_insist(rng):
    few, many = rng.exponential(size=8), rng.exponential(size=3000)
    assert np.array_equal(shape.shrunk(few, np.ones(8), SCORES, 150), SCORES)
    middle = np.abs(SCORES) < 1.7
    found = shape.shrunk(many, np.ones(3000), SCORES, 150)
    assert found[middle] == pytest.approx(stats.expon.ppf(LEVELS[middle]), abs=0.12)


def test_tables_by_key_follow_a_change_of_shape(rng):
    key = rng.uniform(-1, 1, 4000)
    table = shape.by_key(key, np.sign(key) * rng.exponential(size=4000), np.ones(4000), 8, None)
    assert table(np.array([-0.9, 0.9]))[:, len(SCORES) // 2] == pytest.approx([-0.69, 0.69], abs=0.1)


def test_smoothing_keeps_order_and_gaussians(rng):
    ragged = np.sort(rng.normal(size=(20, len(SCORES))))
    smooth = ragged @ shape.smoother(100)
    assert SCORES @ shape.smoother(100) == pytest.approx(SCORES)
    assert np.diff(smooth).min() > 0
    assert np.abs(np.diff(smooth, 2)).mean() < np.abs(np.diff(ragged, 2)).mean() / 3


def test_stacking_blends_opposite_errors_and_drops_what_adds_nothing(rng):
    y, true = rng.normal(size=3000), np.tile(SCORES, (3000, 1))
    stack = stacking.Stack([true + 1, true - 3, true + 3 * rng.normal(size=(3000, 1))], y, np.ones(3000))
    assert stack.prune(np.arange(3), 0.004) == pytest.approx([0.75, 0.25, 0], abs=0.02)


@pytest.mark.parametrize("error", [1e-3, 1e-6, 1e-9])
def test_stacking_gives_nothing_to_a_rough_candidate_beside_a_nearly_exact_one(error, rng):
    y = rng.normal(size=2000)
    candidates = [y[:, None] + size * (SCORES + rng.normal(size=(2000, 1))) for size in (error, error, 0.1)]
    assert stacking.Stack(candidates, y, np.ones(2000)).prune(np.zeros(3, int), 0)[2] == 0


@pytest.mark.parametrize("seed", range(20))
def test_pruning_always_leaves_a_candidate(seed):
    rng = np.random.default_rng(seed)
    stack = stacking.Stack(list(SCORES + rng.normal(size=(4, 30, 1))), rng.normal(size=30), np.ones(30))
    assert sorted(stack.prune(np.arange(4), 10)) == [0, 0, 0, 1]


def test_calibration_widens_knots_that_are_too_narrow(rng):
    scores = stacking.calibrate(np.tile(SCORES, (5000, 1)), 1.3 * rng.normal(size=5000), np.ones(5000))
    middle = np.abs(SCORES) < 2.5
    assert scores[middle] == pytest.approx(SCORES[middle] / 1.3, abs=0.07)


def test_a_row_is_never_its_own_neighbour_even_among_ties():
    neighbours = Neighbours.fit(np.repeat(np.eye(3), 10, axis=0), np.eye(3), 3)
    distance, index = neighbours.nearest(neighbours.points, 4, np.arange(30))
    assert (index != np.arange(30)[:, None]).all()
    assert not distance.any()


def test_a_row_echoes_its_y_only_where_repeats_agree(rng):
    x, y, copies = rng.normal(size=(200, 2)), rng.normal(size=200), np.where(np.arange(200) < 40, 2, 1)
    assert fit_echo(Dataset.of(x, y), copies).chance > 0.9
    assert fit_echo(Dataset.of(x, y), np.full(200, 2)) is None
    assert fit_echo(Dataset.of(np.repeat(x[:100], 2, axis=0), y), copies) is None
