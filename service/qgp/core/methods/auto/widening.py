"""Widening an updated model by as much as its forebears' ranges kept falling short on new rows.

Held-out errors flatter a model whose rows depend on each other in ways that it was not told of, and a refit
cannot mend that. Outcomes can. A jump, which a refit does mend, spoils only a stretch or two of them.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from qgp.core.constraints.amounts import Amounts
from qgp.core.constraints.counts import Counts
from qgp.core.data import Floats
from qgp.core.fit import KnownOrNew, Predictor, Wrapper
from qgp.core.methods.auto.model import AutoModel, Conditional
from qgp.core.state import stored

_LEVEL = 0.9  # of the range that is judged
_STRETCH_ROWS = 50  # at least; they give a factor to within 12%
_STRETCHES = 7  # the latest, of which most must have fallen short
_LEAST_FACTOR = 1.06  # the standard error of their median


@stored("shortfall")
@dataclass(frozen=True)
class Shortfall:
    """factors: for each stretch of outcomes, how many times wider ranges had to be than the fit made them.

    pending: the sizes of the normal scores that are yet too few for a stretch, on that same scale.
    """

    factors: tuple[float, ...] = (1.0,) * _STRETCHES
    pending: Floats = field(default_factory=lambda: np.empty(0))

    @property
    def factor(self) -> float:
        median = float(np.median(self.factors))
        return median if median > _LEAST_FACTOR else 1.0

    def after(self, scores: Floats) -> "Shortfall":
        """From the normal scores of one update's rows, under a model that was widened by `factor`."""
        sizes = np.r_[self.pending, self.factor * np.abs(scores)]
        if len(sizes) < _STRETCH_ROWS:
            return replace(self, pending=sizes)
        latest = float(np.quantile(sizes, _LEVEL) / special.ndtri((1 + _LEVEL) / 2))
        return Shortfall((*self.factors[1:], latest))

    def is_sound(self) -> bool:
        sizes = np.r_[self.factors, self.pending]
        return len(self.factors) == _STRETCHES and bool((np.isfinite(sizes) & (sizes >= 0)).all())


def widened(predictor: Predictor, factor: float) -> Predictor:
    """For `auto`. The paper's methods have no calibration, and stay as they are."""

    def wider(conditional: Conditional) -> Conditional:
        return replace(conditional, calibration=conditional.calibration.widened(factor - 1))

    if isinstance(predictor, Wrapper):
        return replace(predictor, predictor=widened(predictor.predictor, factor))
    if isinstance(predictor, Amounts):
        return replace(predictor, widening=factor)
    if isinstance(predictor, KnownOrNew):
        return replace(predictor, known=widened(predictor.known, factor), new=widened(predictor.new, factor))
    if isinstance(predictor, Counts):
        return predictor.widened(factor)
    if not isinstance(predictor, AutoModel):
        return predictor
    routes = tuple(replace(route, conditional=wider(route.conditional)) for route in predictor.routes)
    return replace(predictor, conditional=wider(predictor.conditional), routes=routes)
