from dataclasses import replace

import numpy as np
import pytest

from qgp.core.config import TuningRows
from qgp.core.gp.observations import Observations
from qgp.core.gp.patches import patches
from tests.core.small import GROUPED_DATA

ROWS = TuningRows(1000, per_patch=150, grouped=30)


def numbered(x):
    return Observations(x, np.arange(len(x), dtype=float), np.ones(len(x)))


@pytest.mark.parametrize(("rows", "count"), [(150, 1), (151, 2), (700, 5), (1300, 7)])
@pytest.mark.parametrize("spread", [1, 0], ids=["distinct", "all alike"])
def test_each_of_the_first_rows_is_in_one_of_the_fewest_equal_patches(rows, count, spread, rng):
    parts = patches(numbered(spread * rng.normal(size=(rows, 3))), ROWS)
    assert len(parts) == count
    assert np.ptp([len(part) for part in parts]) <= 1
    assert sorted(np.concatenate([part.t for part in parts])) == list(range(min(rows, 1000)))


def test_patches_keep_together_the_rows_that_are_near_in_the_columns_that_matter(rng):
    parts = patches(numbered(rng.random((600, 2))), ROWS, scale=np.array([0.01, 1]))
    assert max(np.ptp(part.x[:, 1]) for part in parts) < 0.3


def test_the_order_of_the_rows_does_not_change_the_patches(rng):
    data = numbered(rng.normal(size=(700, 3)))
    first, second = (patches(each, ROWS) for each in (data, data[rng.permutation(700)]))
    assert {frozenset(part.t) for part in first} == {frozenset(part.t) for part in second}


def test_few_groups_stay_in_one_patch():
    (only,) = patches(GROUPED_DATA, TuningRows(50, per_patch=10, grouped=30))
    assert np.array_equal(only.groups, GROUPED_DATA.groups[:30])


def test_many_groups_are_shared_out_whole(rng):
    data = replace(numbered(rng.random((600, 2))), groups=rng.permutation(600) // 4)
    parts = patches(data, TuningRows(600, per_patch=300, grouped=600))
    assert [len(part) for part in parts] == [300, 300]
    assert not set(parts[0].groups) & set(parts[1].groups)
