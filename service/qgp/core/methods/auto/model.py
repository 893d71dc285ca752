"""The fitted `auto` model."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.core.distributions import Distribution
from qgp.core.distributions.copula import Copula, FactorCopula
from qgp.core.ensemble.calibration import Calibration
from qgp.core.ensemble.members import Ensemble
from qgp.core.fit import Parts, Router, parted
from qgp.core.learners.hurdle import Hurdle
from qgp.core.learners.lookup import Lookup
from qgp.core.numerics.arrays import blocks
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
        encoded = self.inputs(x)
        quantiles = np.empty((len(x), len(self.calibration.scores)))
        log_odds = np.empty((len(self.hurdles), len(x)))
        for block in blocks(len(x), _BLOCK):
            rows = self.inputs.basis(encoded[block])
            quantiles[block] = self.ensemble(rows)
            for own, hurdle in zip(log_odds, self.hurdles, strict=True):
                own[block] = hurdle(rows)
        return self.distribution(quantiles, log_odds)

    def distribution(self, quantiles: Floats, log_odds: Iterable[Floats]) -> Distribution:
        """From the ensemble's quantiles (n, levels), and each hurdle's log odds (n,)."""
        distribution = self.scaler.on_support(self.calibration(self.scaler.backward(quantiles)))
        for hurdle, own in zip(self.hurdles, log_odds, strict=True):
            distribution = hurdle.add_to(distribution, own)
        return distribution

    def copula(self, x: Floats, groups: Ints | None = None) -> Copula:
        encoded = self.inputs(x)
        for member in self.ensemble.heaviest_first:
            if copula := member.copula(encoded, groups):
                return copula
        return FactorCopula.independent(len(x))

    def describe(self) -> dict[str, Any]:
        """The diagnostics' `hyperparameters`."""
        members = [
            {"share": float(weights.sum()), **member.describe()}
            for member, weights in zip(self.ensemble.members, self.ensemble.weights, strict=True)
        ]
        spikes = [hurdle.value for hurdle in self.hurdles]
        return {"members": members, "spikes": spikes, "discrete": self.scaler.grid is not None}


class Kind(Protocol):
    def holds(self, x: Floats) -> Bools:
        """Which rows are of this kind."""
        ...

    def groups(self, x: Floats) -> Ints:
        """A label for each row, which is equal within a group."""
        ...


@stored("route")
@dataclass(frozen=True)
class Route:
    kind: Kind
    conditional: Conditional

    def predict(self, x: Floats) -> Distribution:
        return self.conditional.predict(x)

    def copula(self, x: Floats) -> Copula:
        return self.conditional.copula(x, self.kind.groups(x))


@stored("auto")
@dataclass(frozen=True)
class AutoModel(Router):
    """A row takes the first of the `routes` that is for its kind. Any other row is like a training row."""

    conditional: Conditional
    lookup: Lookup | None
    routes: tuple[Route, ...]

    def predict(self, x: Floats) -> Distribution:
        distribution = super().predict(x) if self.routes else self.conditional.predict(x)
        return self.lookup.add_to(distribution, x) if self.lookup else distribution

    def _parts(self, x: Floats) -> Parts:
        return parted(x, [(route.kind.holds(x), route) for route in self.routes], self.conditional)
