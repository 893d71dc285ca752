"""The forms of kernel that `auto` tries, each with a log-normal prior on its parameters."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, stats

from qgp.core.auto.kernel import Basis, Kernel, Profile, Term
from qgp.core.auto.numerics import steady
from qgp.core.data import Floats, Ints

_MAX_GROUPS = 128  # since a tuning step takes the cube of their number


@dataclass(frozen=True)
class Family:
    """`group` says which of the per-group parameters each column of x uses.

    The parameters are logs: the noise variance, the line's variance, each group's ramp variance,
    then for each term its variance and each group's rate. `mean` and `precision` are their prior's.
    """

    profiles: tuple[Profile, ...]
    basis: Basis
    group: Ints
    mean: Floats
    precision: Floats

    @classmethod
    def general(cls, basis: Basis, group: Ints) -> "Family":
        """Smooth and rough terms, a line and additive effects: what most tables need."""
        count, alike, rate = _per_group(group)
        share = np.log(0.1 / count)
        mean = np.r_[-2, share, np.full(count, share), -0.5, rate, -3.0, rate]
        covariance = linalg.block_diag(16, 6, 4.0 * alike, 4, 1.2 * alike, 8, 1.2 * alike)
        smooth, rough = slice(count + 3, 2 * count + 3), slice(2 * count + 4, None)
        covariance[smooth, rough] = covariance[rough, smooth] = 0.6 * alike
        return cls(("smooth", "rough"), basis, group, mean, linalg.inv(covariance))

    @classmethod
    def fine(cls, basis: Basis, group: Ints) -> "Family":
        """Two smooth terms with lengths of their own, under loose priors: for tables with little noise."""
        count, alike, rate = _per_group(group)
        mean = np.r_[-4, -6, np.full(count, -6.0), 0, rate, -5, rate + 0.5]
        covariance = linalg.block_diag(64, 16, 9 * alike, 9, 2 * alike, 16, 2 * alike)
        return cls(("gaussian", "smooth"), basis, group, mean, linalg.inv(covariance))

    @classmethod
    def plain(cls, basis: Basis, group: Ints) -> "Family":
        """The paper's squared exponential, with next to nothing else: for when its assumptions hold."""
        count, alike, rate = _per_group(group)
        mean = np.r_[-4, -6, np.full(count, -20.0), 0, rate]
        covariance = linalg.block_diag(64, 36, 4 * alike, 16, 4 * alike)
        return cls(("gaussian",), basis, group, mean, linalg.inv(covariance))

    @property
    def count(self) -> int:
        return int(self.group.max()) + 1

    @property
    def owner(self) -> Ints:
        """For each explicit feature after the constant, which parameter after the noise is its variance."""
        return np.concatenate([np.zeros(len(self.group), int), 1 + self.group[self.basis.ramps.column]])

    def sharpened(self, parameters: Floats, column: int) -> Floats:
        """`parameters`, with the last term set to tell the values of one column apart and little else."""
        rates = np.where(np.arange(self.count) == self.group[column], 4.5, -2.0)
        return np.concatenate([parameters[: -self.count - 1], [parameters[0]], rates])

    def kernel(self, parameters: Floats) -> Kernel:
        values = np.exp(parameters)
        per_term = values[2 + self.count :].reshape(len(self.profiles), -1)
        terms = tuple(
            Term(profile, float(own[0]), own[1:][self.group])
            for profile, own in zip(self.profiles, per_term, strict=True)
        )
        return Kernel(self.basis, terms, np.r_[1, values[1:][self.owner]], float(values[0]))


def pooled(group: Ints, x: Floats, y: Floats) -> Ints:
    """`group`, with at most `_MAX_GROUPS` groups: those that say least of y on their own become one."""
    if group.max() < _MAX_GROUPS:
        return group
    ranks, x = stats.zscore(stats.rankdata(y[:5000])), x[:5000] - x[:5000].mean(axis=0)
    shapes = np.c_[x, np.abs(x) - np.abs(x).mean(axis=0)]
    said = (np.nan_to_num(ranks) @ shapes) ** 2 / ((shapes**2).sum(axis=0) + 1e-12)
    order = np.argsort(-steady(np.bincount(np.tile(group, 2), said).astype(float)), kind="stable")
    return np.minimum(np.argsort(order), _MAX_GROUPS - 1)[group]


def _per_group(group: Ints) -> tuple[int, Floats, Floats]:
    """The number of groups, a covariance that lets them move together or apart, and typical log rates."""
    count = int(group.max()) + 1
    return count, np.eye(count) + 1, np.full(count, 0.45 - 0.5 * np.log(count))
