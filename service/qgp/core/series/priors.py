"""Newton steps toward the most probable variances, under log-normal priors that tie like ones together."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from qgp.core.data import Floats, Ints
from qgp.core.series.config import SeriesConfig
from qgp.core.series.effects import Effects
from qgp.core.series.panel import Panel
from qgp.core.series.terms import LEVEL

LONGEST_STEP = 3.0


@dataclass(frozen=True)
class Slopes:
    """Of a log likelihood in log variances: gradient (..., terms), and minus the Hessian, or near it."""

    gradient: Floats
    information: Floats

    def proposal(self, logs: Floats) -> tuple[Floats, Floats]:
        """Where the likelihood alone would move the log variances, and that guess's covariance."""
        # Far from the peak the information is too small. The damping holds a step to about `LONGEST_STEP`.
        damping = np.abs(self.gradient) / LONGEST_STEP + 1e-4
        doubt = np.linalg.inv(self.information + damping[..., None] * np.eye(logs.shape[-1]))
        return logs + (doubt @ self.gradient[..., None])[..., 0], doubt


def step_own(
    logs: Floats, slopes: Slopes, prior: Floats, pooled: Floats | None, config: SeriesConfig
) -> tuple[Floats, Floats]:
    """The next (series, terms) log variances, and their common centre unless `pooled` fixes it.

    A series differs from the centre by a factor on all its terms, and by one on each. The level's variance
    is the spread between the series, so it is the same for all.
    """
    wanted, doubt = slopes.proposal(logs)
    size = len(prior)
    free = np.arange(size) != LEVEL
    together = np.outer(free, free)
    between = config.series_term_spread**2 * np.diag(free) + config.series_scale_spread**2 * together
    if len(logs) == 1 and pooled is None:
        between = np.zeros((size, size))
    precisions = np.linalg.inv(between + doubt)
    if pooled is None:
        belief = np.linalg.inv(config.term_spread**2 * np.eye(size) + config.scale_spread**2 * together)
        pull = (precisions @ (wanted - prior)[:, :, None]).sum(axis=0)[:, 0]
        pooled = prior + np.linalg.solve(belief + precisions.sum(axis=0), pull)
    stepped = pooled + (precisions @ (wanted - pooled)[:, :, None])[:, :, 0] @ between
    stepped = np.clip(stepped, logs - LONGEST_STEP, logs + LONGEST_STEP)
    return np.clip(stepped, prior - 2 * config.most_log_change, prior + config.most_log_change), pooled


@dataclass(frozen=True)
class Solution:
    """The shared coefficients' posterior: mean (p,), and root (p, p) with covariance root · rootᵀ."""

    mean: Floats
    root: Floats


@dataclass(frozen=True)
class SharedPrior:
    """group: (p,), each column's group. centre, covariance: of the groups' log variances."""

    group: Ints
    centre: Floats
    covariance: Floats

    @classmethod
    def of(cls, effects: Effects, panel: Panel, config: SeriesConfig) -> "SharedPrior":
        families, factors, columns = zip(*effects.groups(panel.take(slice(1))), strict=True)
        expected = [config.effect_priors[family.split()[0]] for family in families]
        kin = np.equal.outer(np.array(families), np.array(families))
        covariance = config.family_spread**2 * kin + config.group_spread**2 * np.eye(len(kin))
        group = np.repeat(np.arange(len(kin)), [part.shape[1] for part in columns])
        return cls(group, np.log(expected) + np.log(factors), covariance)

    def solve(self, logs: Floats, gram: Floats) -> Solution:
        """gram: (1 + p, 1 + p), the products of the whitened y and columns."""
        deviations = np.exp(logs / 2)[self.group]
        precision = gram[1:, 1:] * np.outer(deviations, deviations)
        precision[np.diag_indices_from(precision)] += 1 + 1e-12 * precision.diagonal()
        inverse = linalg.lapack.dtrtri(linalg.cholesky(precision, check_finite=False))[0]
        root = deviations[:, None] * inverse
        return Solution(root @ (root.T @ gram[1:, 0]), root)

    def step(self, logs: Floats, solution: Solution) -> Floats:
        deviations = np.exp(logs / 2)[self.group]
        mean, root = solution.mean / deviations, solution.root / deviations[:, None]
        learned = np.eye(len(mean)) - root @ root.T
        members = np.eye(len(logs))[self.group]
        parts = members * mean[:, None]
        gradient = (mean**2 - learned.diagonal()) @ members / 2
        wanted, doubt = Slopes(gradient, parts.T @ learned @ parts / 2).proposal(logs)
        stepped = self.centre + self.covariance @ np.linalg.solve(
            self.covariance + doubt, wanted - self.centre
        )
        return np.clip(stepped, logs - LONGEST_STEP, logs + LONGEST_STEP)
