import numpy as np
import pytest
from scipy import stats

from qgp.core.data import Dataset
from qgp.core.preprocessing.repeats import Shuffle, distinct_rows, originals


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


def test_further_rows_slip_in_between_the_others_even_if_they_widen_a_column(rng):
    x = np.c_[np.arange(1000), rng.normal(size=1000), np.where(rng.random(1000) < 0.2, np.nan, 1.5)]
    table = Dataset.of(x, rng.normal(size=1000))
    shuffle = Shuffle.of(x[:900])
    before, after = (distinct_rows(rows, shuffle).rows for rows in (table.take(slice(900)), table))
    assert np.array_equal(after[after < 900], before)


def test_neither_the_order_of_rows_nor_units_have_a_say_in_the_shuffle(rng):
    x, y, order = rng.integers(20, size=(1000, 2)) / 7, rng.normal(size=1000), rng.permutation(1000)
    converted = Dataset.of((1e6 + 3.7 * x)[order], 0.1 * y[order])
    assert np.array_equal(order[distinct_rows(converted).rows], distinct_rows(Dataset.of(x, y)).rows)


@pytest.mark.parametrize(
    "x",
    [np.empty((4000, 0)), np.arange(4000) // 1000, np.arange(4000), np.r_[np.arange(3999), 1e30]],
    ids=["no columns", "four values", "evenly spaced", "one wild cell"],
)
def test_each_tenth_of_the_shuffled_rows_is_a_fair_sample(x):
    table = Dataset(x.reshape(4000, x.size // 4000) * 1.0, np.arange(4000.0), np.ones(4000), np.zeros(1, int))
    y = distinct_rows(table).data.y
    assert max(stats.kstest(tenth / 4000, "uniform").statistic for tenth in np.split(y, 10)) < 0.1
    assert abs(np.corrcoef(y[1:], y[:-1])[0, 1]) < 0.06
