"""Newton steps toward the most probable variances, under log-normal priors that tie like ones together."""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.numerics import linalg
from qgp.core.series.config import SeriesConfig
from qgp.core.series.effects import Effects
from qgp.core.series.panel import Panel
from qgp.core.series.terms import VariancePrior, numbered

LONGEST_STEP = 3.0
"""In log variance. The likelihood is far from quadratic over more."""

BELOW_PRIOR, ABOVE_PRIOR = 20.0, 10.0
"""How far a log variance may go from its prior's centre. Beyond, rounding would swamp the filter."""


@dataclass(frozen=True)
class Slopes:
    """Of a log likelihood in log variances: gradient (..., terms), and minus the Hessian, or near it."""

    gradient: Floats
    information: Floats

    def proposal(self, logs: Floats) -> tuple[Floats, Floats]:
        """Where the likelihood alone would move the log variances, and that guess's covariance."""
        # Far from the peak the information is too small, and a term that does nothing has none.
        damping = np.abs(self.gradient) / LONGEST_STEP + 1e-4
        doubt = np.linalg.inv(self.information + damping[..., None] * np.eye(logs.shape[-1]))
        return logs + (doubt @ self.gradient[..., None])[..., 0], doubt


def step_together(logs: Floats, slopes: Slopes, prior: VariancePrior) -> tuple[Floats, Floats]:
    """The next (series, terms + 1) log variances, and what the series have in common."""
    wanted, doubt = slopes.proposal(logs)
    between = prior.between if len(logs) > 1 else np.zeros_like(prior.between)
    precisions = np.linalg.inv(between + doubt)
    pull = _times(precisions, wanted - prior.centre).sum(axis=0)
    common = prior.centre + np.linalg.solve(np.linalg.inv(prior.covariance) + precisions.sum(axis=0), pull)
    return _limited(common + _times(precisions, wanted - common) @ between, logs, prior.centre), common


def step_each(logs: Floats, slopes: Slopes, prior: VariancePrior, common: Floats) -> Floats:
    """The next (series, terms + 1) log variances, with what they have in common held."""
    wanted, doubt = slopes.proposal(logs)
    precisions = np.linalg.inv(prior.between + doubt)
    return _limited(common + _times(precisions, wanted - common) @ prior.between, logs, prior.centre)


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices @ vectors[..., None])[..., 0]


def _limited(stepped: Floats, logs: Floats, centre: Floats) -> Floats:
    stepped = np.clip(stepped, logs - LONGEST_STEP, logs + LONGEST_STEP)
    return np.clip(stepped, centre - BELOW_PRIOR, centre + ABOVE_PRIOR)


@dataclass(frozen=True)
class Solution:
    """The shared coefficients' posterior: mean (p,), and root (p, p) with covariance root · rootᵀ."""

    mean: Floats
    root: Floats


@dataclass(frozen=True)
class SharedPrior:
    """group: (p,), each shared column's group. names, centre, covariance: of the groups' log variances."""

    group: Ints
    names: tuple[str, ...]
    centre: Floats
    covariance: Floats

    @classmethod
    def of(cls, effects: Effects, panel: Panel, config: SeriesConfig) -> "SharedPrior":
        groups = list(effects.groups(panel.take(slice(1))))
        families = np.array([f"{group.kind} {group.which}" for group in groups])
        kin = np.equal.outer(families, families)
        return cls(
            group=np.repeat(np.arange(len(groups)), [group.columns.shape[1] for group in groups]),
            names=tuple(
                name if group.feature is None else f"{group.kind} {group.feature}"
                for group, name in zip(groups, numbered(families.tolist()), strict=True)
            ),
            centre=np.log([getattr(config.effect_priors, group.kind) * group.factor for group in groups]),
            covariance=config.kind_spread**2 * kin + config.effect_spread**2 * np.eye(len(groups)),
        )

    def solve(self, logs: Floats, gram: Floats) -> Solution:
        """gram: (1 + p, 1 + p), the products of the whitened y and columns."""
        deviations = np.exp(logs / 2)[self.group]
        precision = gram[1:, 1:] * np.outer(deviations, deviations)
        # Columns may be collinear, and 1 would be lost in rounding beside very precise rows.
        precision += np.diag(1 + 1e-12 * precision.diagonal())
        root = deviations[:, None] * linalg.invert_lower(linalg.cholesky(precision)).T
        return Solution(root @ (root.T @ gram[1:, 0]), root)

    def step(self, logs: Floats, gram: Floats) -> Floats:
        """The groups' next log variances."""
        solution = self.solve(logs, gram)
        deviations = np.exp(logs / 2)[self.group]
        mean, root = solution.mean / deviations, solution.root / deviations[:, None]
        learned = np.eye(len(mean)) - root @ root.T
        members = np.eye(len(logs))[self.group]
        parts = members * mean[:, None]
        slopes = Slopes((mean**2 - learned.diagonal()) @ members / 2, parts.T @ learned @ parts / 2)
        wanted, doubt = slopes.proposal(logs)
        pull = np.linalg.solve(self.covariance + doubt, wanted - self.centre)
        return np.clip(self.centre + self.covariance @ pull, logs - LONGEST_STEP, logs + LONGEST_STEP)
