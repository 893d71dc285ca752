"""An additive model on the piecewise-linear basis, whose ridge penalties are set by the evidence."""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Floats
from qgp.core.numerics.regression import Regression
from qgp.core.preprocessing.basis import PiecewiseLinear
from qgp.core.state import stored

_FUNCTIONS = 240  # in all; a solve takes the cube of their number
_SEGMENTS = 2, 12  # the least and most per input
_LEAST_SPREAD = 0.5  # so that a nearly constant input is not magnified
_FULL_SEGMENT = 0.25  # the width from which a segment of a GP's summary counts in full
_INTERCEPT_PRECISION = 1e-4  # next to no penalty
_START_PRECISION = 10.0
_PRECISION_PRIOR = 0.2, 0.004  # a fifth of a weight, of size 0.14; it keeps an idle family's penalty finite


@stored("additive")
@dataclass(frozen=True)
class Additive:
    """intercept + a line + piecewise-linear effects. Inputs are held within their training range."""

    low: Floats
    high: Floats
    piecewise: PiecewiseLinear
    intercept: float
    line: Floats
    steps: Floats

    def __call__(self, inputs: Floats) -> Floats:
        held = np.minimum(np.maximum(inputs, self.low), self.high)
        return np.asarray(held @ self.line + self.piecewise(inputs) @ self.steps + self.intercept)


class Design(Regression):
    """The regression that fits an `Additive`.

    The first `summaries` inputs come from a GP, and each has a family for its slope and one for its
    segments. The other inputs share two families.
    """

    def __init__(self, inputs: Floats, summaries: int = 0, functions: int = _FUNCTIONS) -> None:
        width = inputs.shape[1]
        self.low, self.high = inputs.min(axis=0), inputs.max(axis=0)
        self.centre = inputs.mean(axis=0)
        self.spread = np.maximum(inputs.std(axis=0), _LEAST_SPREAD)

        piecewise = PiecewiseLinear.fit(inputs, int(np.clip(functions // width, *_SEGMENTS)))
        # Slight differences in a leave-one-out summary betray the row's own y, so narrow steps count less.
        damping = np.sqrt(np.minimum((piecewise.end - piecewise.start) / _FULL_SEGMENT, 1))
        slope = np.where(piecewise.column < summaries, piecewise.slope * damping, piecewise.slope)
        self.piecewise = replace(piecewise, slope=slope)

        standardised = (inputs - self.centre) / self.spread
        matrix = np.c_[np.ones(len(inputs)), standardised, self.piecewise(inputs)]
        of_slopes = 1 + np.minimum(np.arange(width), summaries)
        of_segments = 2 + summaries + np.minimum(piecewise.column, summaries)
        family = np.r_[0, of_slopes, of_segments]
        precision = np.r_[_INTERCEPT_PRECISION, np.full(family.max(), _START_PRECISION)]
        super().__init__(matrix, family, precision, _PRECISION_PRIOR)

    def additive(self, weights: Floats) -> Additive:
        slopes, steps = np.split(weights[1:], [len(self.low)])
        line = slopes / self.spread
        intercept = float(weights[0] - line @ self.centre)
        return Additive(self.low, self.high, self.piecewise, intercept, line, steps)
