import numpy as np
import pytest

from qgp.core.gp import sparse
from qgp.core.gp.influence import Influence
from qgp.core.gp.observations import Observations
from qgp.core.validation import Validation
from tests.core.small import KERNEL


def test_undoing_a_row_gives_the_errors_of_a_fit_without_it(rng):
    x = rng.normal(size=(400, 3))
    data = Observations(x, np.sin(2 * x[:, 0]) + 0.3 * rng.normal(size=400), rng.uniform(0.5, 2, 400))

    def fitted(own):
        gp = sparse.SparseGP.condition(KERNEL, own, x[-60:], 900)
        held_out = gp.held_out(Validation.leave_one_out(len(own), len(own)))
        return held_out.influence, own.t - held_out.mean

    (influence, errors), changes, misses = fitted(data), [], []
    for row in range(12):
        near = np.argsort(np.linalg.norm(x - x[row], axis=1))[1:9]
        without = np.insert(fitted(data[np.arange(400) != row])[1], row, np.nan)[near]
        changes.append(errors[near] - without)
        misses.append(influence.undone(errors[near][None], np.array([row]), near[None])[0] - without)
    assert np.linalg.norm(misses) < 0.35 * np.linalg.norm(changes)


def test_rows_that_were_not_held_out_are_left_as_they_are():
    influence = Influence(np.array([[1.0], [2.0]]), np.array([[10.0], [20.0]]))
    undone = influence.undone(np.zeros((2, 2)), np.array([0, 5]), np.array([[1, 7], [0, 1]]))
    assert undone == pytest.approx(np.array([[20, 0], [0, 0]]))
