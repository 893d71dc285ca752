"""The fitted `auto` model."""

from dataclasses import dataclass

import numpy as np

from qgp.core.auto.distributions import Knots, Rounded
from qgp.core.auto.effects import Effects
from qgp.core.auto.encoding import Encoder
from qgp.core.auto.ensemble import Ensemble
from qgp.core.auto.kernel import Basis
from qgp.core.auto.numerics import blocks
from qgp.core.auto.spikes import Echo, Spike
from qgp.core.data import Floats
from qgp.core.distribution import Clipped, Distribution

_BLOCK = 128  # rows, few enough that their kernel values stay in the processor's cache


@dataclass(frozen=True)
class Outcome:
    """Turns the ensemble's knots into a distribution of y = origin + unit · knot.

    scores, bend: as in `Knots`. y is rounded to `grid` if there is one, and otherwise held within
    `floor` and `cap`.
    """

    origin: float
    unit: float
    scores: Floats
    bend: Floats
    floor: float | None
    cap: float | None
    grid: Floats | None

    def __call__(self, knots: Floats) -> Distribution:
        found = Knots(self.scores, self.origin + self.unit * knots, self.bend)
        if self.grid is not None:
            return Rounded(found, self.grid)
        return Clipped(
            found, -np.inf if self.floor is None else self.floor, np.inf if self.cap is None else self.cap
        )


@dataclass(frozen=True)
class AutoModel:
    """Each spike's probability is given that y is none of the spikes after it."""

    effects: tuple[Effects, ...]
    encoder: Encoder
    basis: Basis
    ensemble: Ensemble
    outcome: Outcome
    spikes: tuple[Spike, ...]
    echo: Echo | None

    def parts(self, z: Floats) -> tuple[Floats, Floats]:
        """The knots (n, levels) and the spikes' log odds (spikes, n), at encoded rows."""
        knots, odds = np.empty((len(z), len(self.outcome.scores))), np.empty((len(self.spikes), len(z)))
        for part in blocks(len(z), _BLOCK):
            rows = self.basis(z[part])
            knots[part] = self.ensemble(rows)
            for own, spike in zip(odds, self.spikes, strict=True):
                own[part] = spike(rows)
        return knots, odds

    def assemble(self, knots: Floats, odds: Floats) -> Distribution:
        found = self.outcome(knots)
        for spike, own in zip(self.spikes, odds, strict=True):
            found = spike.add_to(found, own)
        return found

    def predict_unseen(self, x: Floats) -> Distribution:
        """As `predict`, but taking no row for a repeat of a training row."""
        if self.effects:
            x = np.concatenate([x, *(effects(x) for effects in self.effects)], axis=1)
        return self.assemble(*self.parts(self.encoder(x)))

    def predict(self, x: Floats) -> Distribution:
        found = self.predict_unseen(x)
        return self.echo.add_to(found, x) if self.echo else found
