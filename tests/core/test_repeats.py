import numpy as np
import pytest

from qgp.core.preprocessing.repeats import originals


def distinct(x, y, rows):
    return len(np.unique(originals(x[rows], y[rows])))


def test_equal_rows_of_counts_stay_apart_unless_the_table_was_pasted():
    rng = np.random.default_rng(0)
    x, y = rng.integers(4, size=(300, 2)) * 1.0, rng.poisson(3, 300) * 1.0
    assert distinct(x, y, np.arange(300)) == distinct(x, y, np.tile(np.arange(300), 3)) == 300


def test_a_few_copies_do_not_make_copies_of_zeros_that_share_an_x():
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(size=300), np.full(300, np.nan)][:, None]
    y = np.where(rng.random(600) < 0.9, 0, rng.exponential(size=600))
    assert distinct(x, y, np.r_[0:600, 0:30]) == 600


@pytest.mark.parametrize("shops", [1, 2, 15])
def test_counts_stay_apart_where_each_shop_has_values_of_its_own(shops, rng):
    shop = rng.integers(shops, size=200 * shops)
    y = 100.0 * shop + rng.poisson(10, len(shop))
    assert distinct(shop[:, None] * 1.0, y, np.arange(len(y))) == len(y)


def test_copies_of_a_measure_are_merged_where_x_has_few_values(rng):
    x, y = rng.integers(2, size=(100, 1)) * 1.0, rng.normal(size=100)
    assert distinct(x, y, np.arange(100).repeat(rng.integers(2, 5, 100))) == 100
