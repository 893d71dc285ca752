import numpy as np
import pytest

from benchmarks.accuracy import steadiness


def test_a_move_is_in_widths_of_its_own_row_and_a_point_mass_has_none():
    first = np.array([[0.0, 5, 10], [0, 50, 100], [3, 3, 3]])
    assert steadiness.moved(first, first + np.array([[1], [10], [0]])) == pytest.approx(0.1)


def test_a_small_table_hardly_moves(capsys):
    steadiness.main(["--tables", "bmd"])
    name, *moves = capsys.readouterr().out.splitlines()[2].strip("| ").split(" | ")
    assert name == "bmd"
    assert [float(move.strip("%")) < 3 for move in moves] == [True] * 3
