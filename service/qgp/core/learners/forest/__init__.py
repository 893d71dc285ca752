"""A quantile regression forest (Meinshausen, 2006), for sharp rules that a smooth kernel blurs.

Each row, or group, is out of the bag of a third of the trees, which give its held-out quantiles.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from scipy import special

from qgp.core.data import Bools, Dataset, Floats, Ints, Progress, silent
from qgp.core.ensemble.levels import SCORES, with_tails
from qgp.core.ensemble.members import Fitted
from qgp.core.ensemble.stacking import stacking_gain
from qgp.core.learners.forest.trees import Grower, Trees
from qgp.core.learners.problem import Problem
from qgp.core.learners.warped_gp.member import WarpedGP
from qgp.core.numerics.arrays import TINY, are_indices, have_length
from qgp.core.preprocessing.basis import Rows
from qgp.core.preprocessing.outliers import winsorised
from qgp.core.preprocessing.warps import Warp
from qgp.core.state import stored

_LEAST_ROWS, _MOST_ROWS = 60, 20_000  # with fewer, trees have too few leaves; more would swell the model
_ROUNDS = 24
_BAGS = 3  # a round parts the rows in three, and grows a tree without each part
_SAMPLES = 4  # rows that stand for a leaf
_CUTS, _LEAF_ROWS = 8, 3  # the random cuts that a node tries, and the fewest rows in a leaf
_GROUP_CUTS = 3  # the best of many cuts would often just part one group from another
_LEAST_LEVEL = 0.02  # a row's fellows are a few dozen distinct rows, and say nothing beyond it
_TRIAL_ROWS, _TRIAL_ROUNDS = 3000, 6
_TRIAL_GAIN = 0.003  # in the stack's loss. Where no sharp rule calls for trees, a lesser one is luck.
_CURVE_GAIN = 0.05  # that pays for ragged curves, where answers are charted along their one number column
_WHOLE_TRIAL_ROWS = 500  # on so few, a few trees cost as much as all, so the forest is its own trial


@stored("forest")
@dataclass(frozen=True)
class Forest:
    """Two candidates, from the rows that share a row's leaves: the quantiles of their warped y, `t` (n,),
    and the forest's mean plus the quantiles of their out-of-bag `residual` (n,).

    means, samples: for each node that is a leaf, its mean of t and some of its rows.
    unseen_flags: the columns of x that no training row raised; `ties` (d,) tells a category's flags.
    scores: those of the levels. Beyond `least_level`, tails are Gaussian.
    """

    trees: Trees
    means: Floats
    samples: Ints
    warp: Warp
    t: Floats
    residual: Floats
    unseen_flags: Ints
    ties: Ints
    scores: Floats
    least_level: float
    wanted: tuple[bool, ...] = (True, True)

    def __call__(self, rows: Rows) -> list[Floats]:
        """A level that training lacks may be like any other, so the trees send it different ways."""
        is_raised = rows.x[:, self.unseen_flags] != 0
        is_unknown = is_raised @ (self.ties[self.unseen_flags, None] == self.ties)
        leaves = self.trees.leaves(np.where(is_unknown, np.nan, rows.x))
        candidates = self.among(leaves)
        if (has_unknown := is_raised.any(axis=1)).any():
            # The residuals say nothing of the doubt about the level, and the rows' own y does.
            (wide,) = replace(self, wanted=(True, False)).among(leaves[has_unknown])
            for table in candidates:
                table[has_unknown] = wide
        return candidates

    def among(self, leaves: Ints) -> list[Floats]:
        fellows = self.samples[leaves].reshape(len(leaves), -1)
        mean = self.means[leaves].mean(axis=1, keepdims=True, dtype=float)
        forms = compress([(self.t, 0.0), (self.residual, mean)], self.wanted)
        return [self.warp.backward(centre + self._quantiles(values[fellows])) for values, centre in forms]

    def keeping(self, wanted: Bools) -> "Forest":
        return replace(self, wanted=tuple(wanted.tolist()))

    def copula(self, encoded: Floats, groups: Ints | None) -> None:
        return None

    def describe(self) -> dict[str, Any]:
        return {"learner": "forest", "trees": self.trees.count}

    def _quantiles(self, values: Floats) -> Floats:
        ordered, count = np.sort(values, axis=1).astype(float), values.shape[1]
        place = np.clip(special.ndtr(self.scores) * count - 0.5, 0, count - 1)
        below = np.minimum(place.astype(int), count - 2)
        table = ordered[:, below] + (place - below) * (ordered[:, below + 1] - ordered[:, below])
        return with_tails(table, self.least_level, self.scores)

    def is_sound(self) -> bool:
        nodes, rows = len(self.trees.left), len(self.t)
        has_nodes = have_length(nodes, self.means) and len(self.samples) == nodes
        has_rows = have_length(rows, self.t, self.residual) and are_indices(self.samples, rows)
        return has_nodes and has_rows and are_indices(self.trees.column, len(self.ties))


@stored("forest_plan")
@dataclass(frozen=True)
class ForestPlan:
    """The best GP's warp, and its `sensitivity` (d,): columns that matter are tried more often."""

    power: float
    sensitivity: Floats

    def fit(self, problem: Problem, progress: Progress) -> Fitted:
        progress(0, "growing trees")
        return _grow(problem, self, _MOST_ROWS, _ROUNDS)


def search(
    problem: Problem, earlier: Sequence[Fitted], progress: Progress
) -> list[tuple[ForestPlan, Fitted]]:
    gps = [each.member for each in earlier if isinstance(each.member, WarpedGP)]
    if not gps or len(problem) < _LEAST_ROWS:
        return []
    progress(0, "growing trees")
    plan = ForestPlan(gps[0].warp.power, gps[0].posterior.kernel.sensitivity)
    fitted = _fit_if_it_helps(problem, plan, earlier, has_detail=gps[0].nearest is not None)
    return [(plan, fitted)] if fitted else []


def _fit_if_it_helps(
    problem: Problem, plan: ForestPlan, rivals: Sequence[Fitted], has_detail: bool
) -> Fitted | None:
    """A few trees on few rows come first. Only a table that they help pays for the rest."""
    if has_detail and not _is_of_curves(problem.data):
        return plan.fit(problem, silent)  # what neighbours have found so may trees, but not on few rows
    if is_whole := len(problem) <= _WHOLE_TRIAL_ROWS:
        trial = plan.fit(problem, silent)
    else:
        trial = _grow(problem, plan, _TRIAL_ROWS, _TRIAL_ROUNDS)
    gain = stacking_gain(rivals, trial, problem.outcomes(len(trial.quantiles[0])))
    if gain < (_CURVE_GAIN if _is_of_curves(problem.data) else _TRIAL_GAIN):
        return None
    return trial if is_whole else plan.fit(problem, silent)


def _is_of_curves(data: Dataset) -> bool:
    """Whether the columns are one number and at most one category, as those of a growth chart are."""
    return len(data.levels) <= 2 and np.count_nonzero(data.levels == 0) == 1


def _grow(problem: Problem, plan: ForestPlan, rows: int, rounds: int) -> Fitted:
    """On the first rows."""
    x, rng = problem.x[:rows], problem.run.rng("forest")
    warp = Warp.fit(problem.target.y, plan.power)
    t = winsorised(warp.forward(problem.target.dithered[:rows]))
    kept_out = _kept_out(problem, len(x), rounds, rng)
    bags = np.ones((rounds * _BAGS, len(x)), bool)
    bags[kept_out, np.arange(len(x))[:, None]] = False

    sensitivity = plan.sensitivity[problem.places]
    chance = (sensitivity + sensitivity.mean()) * (np.ptp(x, axis=0) > 0) / np.sqrt(
        np.bincount(problem.ties)[problem.ties]
    ) + TINY
    grower = Grower(x, t, chance, _GROUP_CUTS if problem.validation.by_group else _CUTS, _LEAF_ROWS)
    trees = grower.grow(bags, rng)
    leaves, (tree, row) = trees.leaves(x), np.nonzero(bags)
    leaf = leaves[row, tree]
    weight, nodes = problem.weight[row], len(trees.left)
    means = np.bincount(leaf, weight * t[row], nodes) / (np.bincount(leaf, weight, nodes) + TINY)
    rank = np.argsort(np.argsort(t, kind="stable"))
    samples = row[_samples(leaf, rank[row], weight, nodes, rng)].astype(np.int32)

    unseen = np.take_along_axis(leaves, kept_out, axis=1)
    residual = t - means[unseen].mean(axis=1)
    means, t, residual = (each.astype(np.float32) for each in (means, t, residual))
    unseen_flags = np.flatnonzero(~problem.x.any(axis=0))
    forest = Forest(
        trees, means, samples, warp, t, residual, unseen_flags, problem.ties, SCORES, _LEAST_LEVEL
    )
    return Fitted(forest, forest.among(unseen[: problem.config.scored_rows]))


def _kept_out(problem: Problem, rows: int, rounds: int, rng: np.random.Generator) -> Ints:
    """For each row, the tree (rows, rounds) of each round that does not see it, or its group."""
    distinct, unit = np.unique(problem.validation.groups[:rows], return_inverse=True)
    parts = np.array([rng.permutation(len(distinct)) % _BAGS for _ in range(rounds)])
    return np.asarray(parts.T[unit] + _BAGS * np.arange(rounds))


def _samples(leaf: Ints, rank: Ints, weight: Floats, nodes: int, rng: np.random.Generator) -> Ints:
    """For each node, the places (nodes, `_SAMPLES`) of its rows, drawn by weight and spread along t."""
    order = np.argsort(leaf * (rank.max() + 1) + rank)  # several times as fast as a sort by two keys
    total, size = np.bincount(leaf, weight, nodes)[:, None], np.bincount(leaf, minlength=nodes)[:, None]
    share = (np.arange(_SAMPLES) + rng.random((nodes, 1))) / _SAMPLES
    place = np.cumsum(weight[order]).searchsorted(np.cumsum(total)[:, None] - total * (1 - share))
    end = np.cumsum(size)[:, None]
    return np.where(size > 0, order[np.clip(place, end - size, end - 1)], 0)
