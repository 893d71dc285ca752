import numpy as np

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
