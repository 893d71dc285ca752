"""The fitted `auto` model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.distributions import ByRow, Distribution
from qgp.core.distributions.copula import Copula, CopulaByRow, FactorCopula
from qgp.core.ensemble.calibration import Calibration
from qgp.core.ensemble.members import Ensemble
from qgp.core.learners.hurdle import Hurdle
from qgp.core.learners.lookup import Lookup
from qgp.core.methods.auto.routes import Kind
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
            rows = self.inputs.basis(encoded[block], x[block])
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

    def copula(self, x: Floats, groups: Ints | None) -> Copula:
        encoded = self.inputs(x)
        for member in self.ensemble.heaviest_first:
            if copula := member.copula(x, encoded, groups):
                return copula
        return FactorCopula.independent(len(x))


@stored("route")
@dataclass(frozen=True)
class Route:
    kind: Kind
    conditional: Conditional


@stored("auto")
@dataclass(frozen=True)
class AutoModel:
    """A row takes the first of the `routes` that is for its kind. Any other row is like a training row."""

    conditional: Conditional
    lookup: Lookup | None
    routes: tuple[Route, ...]

    def predict(self, x: Floats) -> Distribution:
        if not self.routes or not len(x):
            return self._predict(None, x)
        parts = [(rows, self._predict(route, x[rows])) for rows, route in self._routed(x)]
        return parts[0][1] if len(parts) == 1 else ByRow(parts)

    def copula(self, x: Floats) -> Copula:
        return CopulaByRow([(rows, self._copula(route, x[rows])) for rows, route in self._routed(x)])

    def _predict(self, route: Route | None, x: Floats) -> Distribution:
        if route:
            return route.conditional.predict(x)
        distribution = self.conditional.predict(x)
        return self.lookup.add_to(distribution, x) if self.lookup else distribution

    def _copula(self, route: Route | None, x: Floats) -> Copula:
        return (
            route.conditional.copula(x, route.kind.groups(x)) if route else self.conditional.copula(x, None)
        )

    def _routed(self, x: Floats) -> Iterator[tuple[Ints, Route | None]]:
        left = np.ones(len(x), bool)
        for route in self.routes:
            taken = left & route.kind.holds(x)
            left &= ~taken
            if taken.any():
                yield np.flatnonzero(taken), route
        if left.any():
            yield np.flatnonzero(left), None
