import numpy as np
import pytest

from benchmarks.accuracy import scale


def test_the_simulation_has_the_quantiles_that_it_claims():
    x, y = scale.simulate(20_000, 0)
    tau = np.array([0.05, 0.5, 0.95])
    assert (y[:, None] <= scale.true_quantiles(x, tau)).mean(axis=0) == pytest.approx(tau, abs=0.01)


def test_a_tiny_run_reports_both_sizes_and_learns_from_more_rows(capsys):
    scale.main(["--rows", "300", "--test-rows", "2000"])
    small, large = (line.split(" | ") for line in capsys.readouterr().out.splitlines()[2:])
    assert (small[0], large[0]) == ("| 30", "| 300")
    assert 1 < float(large[4]) < float(small[4])
