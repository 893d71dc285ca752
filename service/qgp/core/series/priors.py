"""Steps toward the most probable variances, under log-normal priors that tie like ones together.

For a term with variance w and covariance w · K_w, its fit is w · αᵀK_w α and its trace w · tr(K⁻¹K_w), which
counts the term's degrees of freedom. The likelihood peaks where they are equal. MacKay's update multiplies
w by their ratio; here that is a Newton step on log w, so that priors can join in.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from qgp.core.data import Floats, Ints
from qgp.core.series.config import SeriesConfig
from qgp.core.series.effects import Effects
from qgp.core.series.panel import Panel, sum_by
from qgp.core.series.terms import LEVEL


def _proposal(logs: Floats, fit: Floats, trace: Floats) -> tuple[Floats, Floats]:
    """Where the likelihood alone would move the log variances, and that guess's variance."""
    fit, trace = np.maximum(fit, 1e-6), np.maximum(trace, 1e-6)
    return logs + 2 * (fit - trace) / (fit + trace), 4 / (fit + trace)


def step_own(
    logs: Floats, fit: Floats, trace: Floats, prior: Floats, pooled: Floats | None, config: SeriesConfig
) -> tuple[Floats, Floats]:
    """The next (series, terms) log variances, and their common centre unless `pooled` fixes it.

    A series differs from the centre by a factor on all its terms, and by one on each. The level's variance
    is the spread between the series, so it is the same for all.
    """
    wanted, doubt = _proposal(logs, fit, trace)
    size = len(prior)
    free = np.arange(size) != LEVEL
    between = config.series_term_spread**2 * np.diag(free) + config.series_scale_spread**2 * np.outer(
        free, free
    )
    if len(logs) == 1 and pooled is None:
        between = np.zeros((size, size))
    precisions = np.linalg.inv(between + doubt[:, :, None] * np.eye(size))
    if pooled is None:
        belief = np.linalg.inv(
            config.term_spread**2 * np.eye(size) + config.scale_spread**2 * np.outer(free, free)
        )
        pull = (precisions @ (wanted - prior)[:, :, None]).sum(axis=0)[:, 0]
        pooled = prior + np.linalg.solve(belief + precisions.sum(axis=0), pull)
    return pooled + (precisions @ (wanted - pooled)[:, :, None])[:, :, 0] @ between, pooled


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
        variances = np.exp(logs)[self.group]
        fit = sum_by(self.group, solution.mean**2 / variances, len(logs))
        trace = sum_by(self.group, 1 - (solution.root**2).sum(axis=1) / variances, len(logs))
        wanted, doubt = _proposal(logs, fit, trace)
        return self.centre + self.covariance @ np.linalg.solve(
            self.covariance + np.diag(doubt), wanted - self.centre
        )
