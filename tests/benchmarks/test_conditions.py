import psutil
import pytest

from benchmarks.accuracy import conditions


@pytest.mark.slow
def test_a_tiny_run_gives_each_ratio_and_leaves_no_core_busy(capsys):
    before = psutil.Process().children()
    conditions.main(["--checks", "threads,categories", "--scale", "0.02"])
    ratios = [float(line.split(" | ")[1].strip(" |")) for line in capsys.readouterr().out.splitlines()[2:]]
    assert len(ratios) == 3
    assert min(ratios) > 0
    assert psutil.Process().children() == before
