import numpy as np
import pytest
from scipy import stats

from qgp.core.data import UNSEEN, Dataset
from qgp.core.preprocessing.encoding import OneHotEncoder
from qgp.core.preprocessing.target_encoding import fit_target_encodings


def test_a_skewed_column_is_straightened_and_a_symmetric_one_is_not(rng):
    z = rng.normal(size=500)
    x = np.c_[np.exp(2 * z), z]
    skewed, symmetric = OneHotEncoder.fit(x, np.zeros(2, int))(x).T
    assert np.corrcoef(skewed, z)[0, 1] > 0.95
    assert symmetric == pytest.approx(stats.zscore(z), abs=1e-6)


def test_each_category_cell_raises_one_flag_and_rare_levels_share_the_unseen_ones():
    encoder = OneHotEncoder.fit(np.array([[0], [0], [1], [1], [2], [np.nan]]), np.array([3]))
    flags = encoder(np.array([[0], [1], [np.nan], [2], [UNSEEN]]))
    assert np.count_nonzero(flags, axis=1).tolist() == [1] * 5
    assert len(set(flags[:4].argmax(axis=1))) == 4
    assert np.array_equal(flags[3], flags[4])


def test_a_rows_level_effect_owes_nothing_to_its_own_y(rng):
    y = rng.normal(size=2000)
    data = Dataset(rng.integers(700, size=(2000, 1)) * 1.0, y, np.ones(2000), np.array([700]))
    (effects,), (values,) = fit_target_encodings(data, np.arange(2000), [])
    assert np.corrcoef(effects(data.x)[:, 0], y)[0, 1] > 0.4
    assert abs(np.corrcoef(values[:, 0], y)[0, 1]) < 0.07
    assert effects(np.array([[UNSEEN], [705]])).tolist() == [[0, 1]] * 2


def test_a_rows_level_effect_owes_nothing_to_its_own_group(rng):
    groups = rng.permutation(2000) // 4
    y = rng.normal(size=500)[groups] + 0.1 * rng.normal(size=2000)
    data = Dataset(groups[:, None] * 1.0, y, np.ones(2000), np.array([500]))
    _, (values,) = fit_target_encodings(data, groups, [])
    assert values == pytest.approx(np.tile([0, 1], (2000, 1)), abs=1e-6)


def test_many_categories_together_do_not_give_a_rows_y_away(rng):
    y = rng.normal(size=400)
    data = Dataset(rng.integers(60, size=(400, 30)) * 1.0, y, np.ones(400), np.full(30, 60))
    _, values = fit_target_encodings(data, np.arange(400), [])
    assert abs(np.corrcoef(np.sum(values, axis=0)[:, 0], y)[0, 1]) < 0.15
