import numpy as np
import pytest

from qgp.core.ensemble.levels import SCORES
from qgp.core.ensemble.outcomes import Outcomes
from qgp.core.ensemble.stacking import BlendLoss


def equal_stack(candidates, y):
    outcomes = Outcomes(y, np.ones(len(y)), np.array([-np.inf, np.inf]))
    return BlendLoss(candidates, outcomes)


def test_stacking_blends_opposite_errors_and_drops_what_adds_nothing(rng):
    y, true = rng.normal(size=3000), np.tile(SCORES, (3000, 1))
    stack = equal_stack([true + 1, true - 3, true + 3 * rng.normal(size=(3000, 1))], y)
    assert stack.prune(np.arange(3), 0.004) == pytest.approx([0.75, 0.25, 0], abs=0.02)


@pytest.mark.parametrize("error", [1e-3, 1e-6, 1e-9])
def test_stacking_gives_nothing_to_a_rough_candidate_beside_a_nearly_exact_one(error, rng):
    y = rng.normal(size=2000)
    candidates = [y[:, None] + size * (SCORES + rng.normal(size=(2000, 1))) for size in (error, error, 0.1)]
    assert equal_stack(candidates, y).prune(np.zeros(3, int), 0)[2] == 0


@pytest.mark.parametrize("seed", range(20))
def test_pruning_always_leaves_a_candidate(seed):
    rng = np.random.default_rng(seed)
    stack = equal_stack(list(SCORES + rng.normal(size=(4, 30, 1))), rng.normal(size=30))
    assert sorted(stack.prune(np.arange(4), 10)) == [0, 0, 0, 1]


def test_the_blend_is_held_above_the_floor_and_not_each_candidate(rng):
    """An even blend of the clipped candidates would be exact. As they are, it drags small rows to 0."""
    level = np.where(np.arange(2000) % 2, 1.0, 10.0)[:, None]
    y, true = level[:, 0] + 0.1 * rng.normal(size=2000), level + 0.1 * SCORES
    high, wild = true + np.where(level < 5, true, 0.05), np.where(level < 5, -9, true - 0.05)
    stack = BlendLoss([high, wild], Outcomes(y, np.ones(2000), np.array([0, np.inf])))
    assert stack.solve(np.ones(2, bool))[0] == pytest.approx([10 / 11, 1 / 11], abs=0.02)
