import numpy as np
import pytest

from qgp.core.preprocessing.outliers import fences, truncated


def test_only_a_weight_above_the_root_of_the_count_is_cut():
    assert truncated(np.arange(1.0, 101)) == pytest.approx(np.arange(1, 101) / 50.5)
    assert truncated(np.r_[np.ones(99), 1e6])[[0, -1]] == pytest.approx([90 / 99, 10])


def test_fences_shut_out_codes_but_not_a_heavy_tail(rng):
    assert fences(np.r_[rng.normal(size=100), [999_999] * 3], 0.001)[1] < 30
    tail = np.sort(rng.lognormal(0, 3, 100))
    assert fences(tail, 0.001)[1] > tail[-2]
