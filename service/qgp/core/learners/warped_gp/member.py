"""A fitted warped GP: a warp, a mean, a scale and tables of the residuals' shape."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.core.gp.nearest import Correction, NearestNeighbourGP
from qgp.core.gp.posterior import Moments, Posterior
from qgp.core.learners.warped_gp.shapes import ShapeTable
from qgp.core.preprocessing.additive import Additive
from qgp.core.preprocessing.basis import Rows
from qgp.core.preprocessing.warps import Warp
from qgp.core.state import stored

MEAN, LOG_VARIANCE = 0, 1
"""The first columns of a summary."""

_SHOWN_AS = {"squared_exponential": "gaussian", "matern52": "smooth", "matern12": "rough"}  # the API's names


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
    """s(x): the GP's own deviation, times a regression on the summary and on `columns` of x, up to `cap`."""

    columns: Ints
    regression: Additive
    cap: float

    def __call__(self, summary: Floats, x: Floats) -> Floats:
        inputs = np.concatenate([summary, x.take(self.columns, axis=1)], axis=1)
        return np.minimum(np.exp(self.regression(inputs) + summary[:, LOG_VARIANCE] / 2), self.cap)


@stored("warped_gp")
@dataclass(frozen=True)
class WarpedGP:
    """Offers a candidate for each table of Z in `shapes`, and for `raw`: y's own quantiles by the mean."""

    warp: Warp
    posterior: Posterior
    nearest: NearestNeighbourGP | None
    scale: Scale
    shapes: tuple[ShapeTable, ...]
    raw: ShapeTable | None

    def __call__(self, rows: Rows) -> list[Floats]:
        summary = summarise(self.posterior(rows), self.nearest(rows.x) if self.nearest else None)
        return self.candidates(summary[:, MEAN], self.scale(summary, rows.x))

    def candidates(self, mean: Floats, scale: Floats) -> list[Floats]:
        location, spread = mean[:, None], scale[:, None]
        quantiles = [self.warp.backward(location + spread * shape(mean)) for shape in self.shapes]
        return [*quantiles, self.raw(mean)] if self.raw else quantiles

    def keeping(self, wanted: Bools) -> "WarpedGP":
        shapes = tuple(compress(self.shapes, wanted))
        return replace(self, shapes=shapes, raw=self.raw if wanted[-1] else None)

    def describe(self) -> dict[str, Any]:
        kernel = self.posterior.kernel
        return {
            "learner": "warped_gp",
            "power": self.warp.power,
            "variances": {_SHOWN_AS[term.correlation]: term.variance for term in kernel.terms},
            "noise": kernel.noise,
            "support_points": len(self.posterior.points),
            "local": self.nearest is not None,
        }
