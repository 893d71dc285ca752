import numpy as np
import psutil
import pytest

from benchmarks.accuracy import conditions


def test_a_seeds_move_is_in_widths_of_its_own_row():
    first = np.array([[0.0, 5, 10], [0, 50, 100]])
    assert conditions.moved([first, first + np.array([[1], [10]])]) == pytest.approx(0.1)


@pytest.mark.slow
def test_a_tiny_run_gives_each_ratio_and_leaves_no_core_busy(capsys):
    before = psutil.Process().children()
    conditions.main(["--checks", "threads,categories", "--scale", "0.02"])
    ratios = [float(line.split(" | ")[1].strip(" |")) for line in capsys.readouterr().out.splitlines()[2:]]
    assert len(ratios) == 3
    assert min(ratios) > 0
    assert psutil.Process().children() == before
