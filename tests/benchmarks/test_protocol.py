import numpy as np
import pandas as pd
import pytest

from benchmarks.datasets import Table
from benchmarks.paper.toys import TAU, TOYS
from benchmarks.protocol import crossing, on_numbers, splits
from benchmarks.suites.entry import RANDOM_ROWS, Design


def numbered(rows, design=RANDOM_ROWS):
    x = pd.DataFrame({"x": np.arange(rows), "ten": np.arange(rows) // 10})
    return Table("numbered", x, np.arange(rows, dtype=float), design)


def test_every_row_is_tested_once_and_never_by_a_model_that_saw_it():
    folds = list(splits(numbered(23)))
    assert sorted(np.concatenate([test.y for _, test in folds])) == list(range(23))
    for known, test in folds:
        assert sorted([*known.x.x, *test.x.x]) == list(range(23))


def test_a_large_table_has_one_fold():
    assert [len(test.y) for _, test in splits(numbered(5000))] == [1000]


def test_a_design_can_ask_for_fewer_folds():
    assert [len(test.y) for _, test in splits(numbered(100, Design(folds=2)))] == [20, 20]


def test_later_rows_follow_all_of_their_training():
    folds = splits(numbered(200, Design(time="ten")))
    spans = [(len(known.y), test.y.min(), test.y.max()) for known, test in folds]
    assert spans == [(140, 140, 159), (160, 160, 179), (180, 180, 199)]


def test_a_tested_group_is_new():
    folds = list(splits(numbered(70, Design(group="ten"))))
    assert sum(len(test.y) for _, test in folds) == 70
    assert all(set(known.x.ten).isdisjoint(test.x.ten) for known, test in folds)


def test_crossing_counts_rows_and_not_ties():
    assert crossing(np.array([[1, 2, 3], [1, 1, 1], [3, 2, 1], [1, 3, 2]])) == 0.5


def test_new_rows_are_encoded_as_the_training_rows_were():
    x = pd.DataFrame({"size": [1, 3, None, 2], "kind": ["a", "b", "a", "b"], "same": 7})
    encoded = on_numbers(lambda x, y, tau: lambda new: new)(x, np.array([-1, 1, -1, 1]), TAU)
    new = pd.DataFrame({"size": [None, 3], "kind": ["b", "unseen"], "same": 8})
    assert encoded(new) == pytest.approx(np.array([[0, 1], [2**0.5, -1]]))


@pytest.mark.parametrize("toy", TOYS.values(), ids=TOYS)
def test_a_toys_true_quantiles_cover_its_draws(toy):
    grid, truth = toy.truth()
    draws = [toy.draw(seed) for seed in range(100)]
    x, y = np.concatenate([draw.x.x for draw in draws]), np.concatenate([draw.y for draw in draws])
    assert [np.mean(y <= np.interp(x, grid.x, curve)) for curve in truth.T] == pytest.approx(TAU, abs=0.02)
