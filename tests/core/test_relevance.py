import numpy as np

from qgp.core.relevance import moves


def test_few_rows_give_the_mean_move_between_random_pairs():
    """For normal columns that is 2/√π of the slope, and for a fair flag it is half the step."""
    slopes, errors = np.array([4.0, 2, 1, 0.5, 0, 3]), []
    for rng in map(np.random.default_rng, range(20)):
        x = np.c_[rng.normal(size=(3000, 5)), rng.integers(2, size=3000)]
        errors.append(moves(lambda rows: rows @ slopes, x) - slopes * [*[2 / np.pi**0.5] * 5, 0.5])
    # As many random pairs would err by 0.09 of a normal column's slope.
    assert np.all(np.sqrt(np.mean(np.square(errors), axis=0)) <= 0.065 * slopes)
