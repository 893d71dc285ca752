"""The interval of a paired difference holds the truth nine times in ten, however the rows depend."""

import numpy as np
import pytest
from scipy import signal, stats

from qgp.core.scoring.paired import margin

ROWS = 600
EVEN = np.full(ROWS, 1 / ROWS)
GROUP = np.repeat(np.arange(20), [220] + [20] * 19)
SERIES, DAY = np.divmod(np.arange(ROWS), 60)


def lasting(rng, moments):
    return signal.lfilter([1], [1, -0.7], rng.normal(size=moments + 50))[50:]


CASES = {
    "groups of unequal size": (lambda rng: rng.normal(size=20)[GROUP], [], [GROUP]),
    "one series": (lambda rng: lasting(rng, ROWS), [np.arange(ROWS)], []),
    "shocks to all series": (lambda rng: lasting(rng, 60)[DAY], [DAY], [SERIES]),
    "each series' own level": (lambda rng: rng.normal(size=10)[SERIES], [DAY], [SERIES]),
}


@pytest.mark.parametrize("case", CASES)
def test_dependent_rows_are_allowed_for(case):
    shared, times, groups = CASES[case]
    rng = np.random.default_rng(0)
    draws = [(shared(rng) + rng.normal(size=ROWS)) * EVEN for _ in range(400)]
    assert 0.83 < np.mean([abs(each.sum()) < margin(each, EVEN, times, groups) for each in draws]) < 0.96
    assert np.mean([abs(each.sum()) < margin(each, EVEN, [], []) for each in draws]) < 0.7


def test_independent_rows_get_students_interval():
    values = np.random.default_rng(0).normal(size=ROWS)
    low, high = stats.ttest_1samp(values, 0).confidence_interval(0.9)
    assert margin(values * EVEN, EVEN, [], []) == pytest.approx((high - low) / 2)


def test_one_row_group_or_moment_gives_no_interval():
    values, same = np.arange(ROWS) * EVEN, np.zeros(ROWS, int)
    assert margin(np.ones(1), np.ones(1), [], []) is None
    assert margin(values, EVEN, [], [same]) is None
    assert margin(values, EVEN, [same], []) is None
