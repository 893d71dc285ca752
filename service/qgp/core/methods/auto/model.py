"""The fitted `auto` model."""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats
from qgp.core.distributions import Distribution
from qgp.core.ensemble.calibration import Calibration
from qgp.core.ensemble.members import Ensemble
from qgp.core.learners.hurdle import Hurdle
from qgp.core.learners.lookup import Lookup
from qgp.core.numerics import blocks
from qgp.core.preprocessing.inputs import Inputs
from qgp.core.preprocessing.target import TargetScaler
from qgp.core.state import stored

_BLOCK = 128  # rows, few enough that their kernel values stay in the processor's cache


@stored("conditional")
@dataclass(frozen=True)
class Conditional:
    """p(y | x), calibrated for one kind of row. A hurdle's probability is given that y passed later ones."""

    inputs: Inputs
    ensemble: Ensemble
    calibration: Calibration
    scaler: TargetScaler
    hurdles: tuple[Hurdle, ...]

    def predict(self, x: Floats) -> Distribution:
        return self.distribution(*self.parts(self.inputs(x)))

    def parts(self, encoded: Floats) -> tuple[Floats, Floats]:
        """The ensemble's quantiles (n, levels) and the hurdles' log odds (hurdles, n)."""
        quantiles = np.empty((len(encoded), len(self.calibration.scores)))
        log_odds = np.empty((len(self.hurdles), len(encoded)))
        for block in blocks(len(encoded), _BLOCK):
            rows = self.inputs.basis(encoded[block])
            quantiles[block] = self.ensemble(rows)
            for own, hurdle in zip(log_odds, self.hurdles, strict=True):
                own[block] = hurdle(rows)
        return quantiles, log_odds

    def distribution(self, quantiles: Floats, log_odds: Floats) -> Distribution:
        distribution = self.scaler.on_support(self.calibration(self.scaler.backward(quantiles)))
        for hurdle, own in zip(self.hurdles, log_odds, strict=True):
            distribution = hurdle.add_to(distribution, own)
        return distribution


@stored("auto")
@dataclass(frozen=True)
class AutoModel:
    conditional: Conditional
    lookup: Lookup | None

    def predict(self, x: Floats) -> Distribution:
        distribution = self.conditional.predict(x)
        return self.lookup.add_to(distribution, x) if self.lookup else distribution
