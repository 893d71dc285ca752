"""A fitted warped GP: a warp, a mean, a scale, a skew and tables of the residuals' shape."""

from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.core.distributions.copula import FactorCopula, loadings_of, low_rank
from qgp.core.gp.groups import group_factor, members_of
from qgp.core.gp.nearest import Correction, NearestNeighbourGP
from qgp.core.gp.posterior import Moments, Posterior
from qgp.core.learners.warped_gp.shapes import ShapeTable
from qgp.core.learners.warped_gp.skew import skewed
from qgp.core.numerics.arrays import DEVIATIONS_PER_MEAN_SIZE, blocks
from qgp.core.preprocessing.additive import Additive
from qgp.core.preprocessing.basis import Rows
from qgp.core.preprocessing.warps import Warp
from qgp.core.state import stored

_BLOCK = 512

MEAN, LOG_VARIANCE = 0, 1
"""The first columns of a summary."""

# The API's name for a term, by its correlation and whether it is on ranks.
_SHOWN_AS = {
    ("squared_exponential", False): "gaussian",
    ("squared_exponential", True): "fine",
    ("matern52", False): "smooth",
    ("matern32", True): "rough",
}


def summarise(moments: Moments, correction: Correction | None = None) -> Floats:
    """What the GPs know of each row: the mean, the log variance, then the neighbours' measures."""
    if correction is None:
        return np.array([moments.mean, np.log(moments.variance)]).T
    shift, *measures = correction
    return np.column_stack(
        [moments.mean + shift, np.log(moments.variance), *measures, np.arcsinh(10 * shift)]
    )


@stored("scale")
@dataclass(frozen=True)
class Scale:
    """s(x): the GP's own deviation, times a regression on the summary and on `columns` of x, up to `cap`.

    seen_variance: the GP's largest at a held-out row. The regression may not talk away any beyond that.
    """

    columns: Ints
    regression: Additive
    cap: float
    seen_variance: float

    def __call__(self, summary: Floats, x: Floats) -> Floats:
        scale = np.exp(self.regression(self.inputs(summary, x)) + summary[:, LOG_VARIANCE] / 2)
        unseen = np.maximum(np.exp(summary[:, LOG_VARIANCE]) - self.seen_variance, 0)
        scale = np.maximum(scale, np.sqrt(unseen) / DEVIATIONS_PER_MEAN_SIZE)
        return np.asarray(np.minimum(scale, self.cap))

    def inputs(self, summary: Floats, x: Floats) -> Floats:
        return np.concatenate([summary, x.take(self.columns, axis=1)], axis=1)


@stored("warped_gp")
@dataclass(frozen=True)
class WarpedGP:
    """Offers a candidate for each table of Z in `shapes`.

    least_mean: the warped floor of y, if it has one that no row lay on.
    skew: a regression on the inputs of the scale, if the errors' skew changes with those.
    """

    warp: Warp
    posterior: Posterior
    nearest: NearestNeighbourGP | None
    scale: Scale
    shapes: tuple[ShapeTable, ...]
    least_mean: float | None
    skew: Additive | None = field(default=None, kw_only=True)

    def __call__(self, rows: Rows) -> list[Floats]:
        summary = self._summary(rows)
        skew = self.skew(self.scale.inputs(summary, rows.x)) if self.skew else None
        return self.candidates(summary[:, MEAN], self.scale(summary, rows.x), skew)

    def _summary(self, rows: Rows) -> Floats:
        return summarise(self.posterior(rows), self.nearest(rows.x) if self.nearest else None)

    def copula(self, encoded: Floats, groups: Ints | None) -> FactorCopula:
        """All rows share the error of the mean. Of what is left, a new group's rows share its own terms."""
        kernel, scales = self.posterior.kernel, []
        for block in blocks(len(encoded), _BLOCK):
            rows = kernel.basis(encoded[block])
            scales.append(self.scale(self._summary(rows), rows.x))
        deviation = DEVIATIONS_PER_MEAN_SIZE * np.concatenate(scales)
        loadings = loadings_of(low_rank(self.posterior.covariance_against, encoded), deviation)
        if groups is None:
            return FactorCopula(loadings)
        left = np.maximum(1 - np.vecdot(loadings, loadings), 0) / kernel.irreducible_variance
        local = [
            (rows, np.sqrt(left[rows, None]) * group_factor(kernel, encoded[rows]))
            for rows in members_of(groups)
            if len(rows) > 1
        ]
        return FactorCopula(loadings, local)

    def candidates(self, mean: Floats, scale: Floats, skew: Floats | None) -> list[Floats]:
        location, spread = mean[:, None], scale[:, None]
        if self.least_mean is not None:
            # A mean below the floor is wrong by at least that much, and would pile every quantile on it.
            deficit = np.maximum(self.least_mean - location, 0)
            location, spread = location + deficit, np.maximum(spread, np.minimum(deficit, self.scale.cap))
        tables = [
            shape(mean) if skew is None else skewed(shape(mean), skew[:, None]) for shape in self.shapes
        ]
        return [self.warp.backward(location + spread * table) for table in tables]

    def keeping(self, wanted: Bools) -> "WarpedGP":
        return replace(self, shapes=tuple(compress(self.shapes, wanted)))

    def describe(self) -> dict[str, Any]:
        kernel = self.posterior.kernel
        return {
            "learner": "warped_gp",
            "power": self.warp.power,
            "variances": {_SHOWN_AS[term.correlation, term.on_ranks]: term.variance for term in kernel.terms},
            "noise": kernel.noise,
            "support_points": len(self.posterior.points),
            "local": self.nearest is not None,
        }
