"""The checks of `time` and `group`, at their smallest."""

import numpy as np
import pytest

from benchmarks.accuracy.dependent import __main__ as dependent
from benchmarks.accuracy.dependent import sums, truth
from benchmarks.accuracy.dependent.simulated import PROCESSES, simulate
from benchmarks.datasets import Table
from benchmarks.suites.entry import Design


@pytest.mark.parametrize("process", PROCESSES)
def test_the_simulation_has_the_future_that_it_claims(process):
    """With the same seed and length, a longer past is the shorter one's real future."""
    short, long = simulate(process, 3000, 20, 6, seed=0), simulate(process, 3000, 25, 1, seed=0)
    errors = long.y.reshape(3000, 25)[:, 20:] - short.mean[:, :5]
    assert errors.mean(axis=0) == pytest.approx(0, abs=0.15)
    assert errors.std(axis=0) == pytest.approx(short.deviation[:5], rel=0.05)
    assert errors.sum(axis=1).std() == pytest.approx(short.sum_deviation(5), rel=0.05)


@pytest.mark.slow
def test_widths_and_sums_are_judged_against_the_truth():
    widths, coverage = truth.judge(simulate("white noise", 3, 150, 14, seed=0))
    assert widths == pytest.approx(np.ones(14), abs=0.4)
    assert 0.6 < coverage < 1


@pytest.mark.slow
def test_each_run_of_a_series_and_each_step_is_one_sum():
    panel = simulate("white noise", 3, 100, 1, seed=0)
    over_time, across_series = sums.judge(Table("panel", panel.x, panel.y, Design("date", "series", 7)))
    assert (len(over_time), len(across_series)) == (3 * 3, 3 * 10)
    assert np.mean(over_time + across_series) > 0.6


@pytest.mark.slow
def test_the_cost_is_the_ratio_of_two_fits(capsys):
    dependent.main(["cost", "--tables", "sleep"])
    name, told, plain, ratio = capsys.readouterr().out.splitlines()[2].strip("| ").split(" | ")
    assert name == "sleep"
    assert float(ratio) == pytest.approx(float(told) / float(plain), rel=0.3)
