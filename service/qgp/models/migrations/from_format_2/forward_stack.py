"""How models of format 2 answer later rows: with a stack of the series' candidates and tabular ones.

No fit makes these parts. They give such a model's stored answers until it observes or is updated.
"""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from qgp.core.data import Bools, Floats, Ints, Roles
from qgp.core.distributions import Distribution
from qgp.core.distributions.copula import Copula
from qgp.core.ensemble.members import Member
from qgp.core.forecasting.forecaster import Forecaster
from qgp.core.methods.auto.later import InTime
from qgp.core.methods.auto.model import Conditional
from qgp.core.numerics.arrays import blocks
from qgp.core.preprocessing.basis import Rows
from qgp.core.state import stored
from qgp.models.migrations.from_format_2.retired import Horizon, RawRows
from qgp.models.migrations.from_format_2.spread import EarlierSpread

_BLOCK = 128


@stored("stacked_in_time")
@dataclass(frozen=True)
class StackedInTime(InTime):
    """Its `past` answers later rows too."""

    def are_later(self, x: Floats) -> Bools:
        return np.zeros(len(x), bool)


@stored("later")
@dataclass(frozen=True)
class Later:
    """Rows of a known series that come after its `last` (series,) training row."""

    roles: Roles
    last: Floats

    def holds(self, x: Floats) -> Bools:
        return np.asarray(x[:, self.roles.time] > self.last.take(self.groups(x), mode="clip"))

    def groups(self, x: Floats) -> Ints:
        return self.roles.groups(x)


@stored("handover")
@dataclass(frozen=True)
class Handover:
    """In the first steps, the candidates that `leads` marks take the weight of the others.

    kept: the share of their weight that the others keep, at the `knots` of the horizon.
    """

    horizon: Horizon
    leads: Bools
    knots: Floats
    kept: Floats

    def weights(self, pooled: Floats, raw: Floats) -> Floats:
        """(candidates, n), from the stack's weights (candidates,)."""
        others = np.outer(pooled * ~self.leads, np.interp(self.horizon(raw), self.knots, self.kept))
        lead = pooled * self.leads
        return np.asarray(others + np.outer(lead / lead.sum(), 1 - others.sum(axis=0)))


@stored("forward_stack")
@dataclass(frozen=True)
class ForwardStack:
    """A member whose one candidate is that stack. The series' are the `forecaster`'s tracks with `spreads`.

    members: the tabular ones, whose candidates come first. used: which of the series' candidates follow.
    """

    members: tuple[Member, ...]
    forecaster: Forecaster
    spreads: tuple[EarlierSpread, ...]
    used: Ints
    weights: Floats
    handover: Handover | None

    def __call__(self, rows: Rows) -> list[Floats]:
        assert isinstance(rows, RawRows)
        outlook, tracks = self.forecaster.look(rows.raw), self.forecaster.filters.tracks
        tables = [table for member in self.members for table in member(rows)]
        for place in self.used:
            values = self.spreads[place].quantiles(outlook.panel, outlook.forecasts(place))
            tables.append(tracks[place].inverse(values))
        weights = self.handover.weights(self.weights, rows.raw) if self.handover else self.weights[:, None]
        return [(weights[:, :, None] * tables).sum(axis=0)]

    def keeping(self, wanted: Bools) -> "ForwardStack":
        return self

    def copula(self, encoded: Floats, groups: Ints | None) -> None:
        return None

    def describe(self) -> dict[str, Any]:
        return self.forecaster.describe()


@stored("forward_conditional")
@dataclass(frozen=True)
class ForwardConditional(Conditional):
    """Its one member is a `ForwardStack`."""

    def predict(self, x: Floats) -> Distribution:
        quantiles = np.empty((len(x), len(self.calibration.scores)))
        log_odds = np.empty((len(self.hurdles), len(x)))
        for block in blocks(len(x), _BLOCK):
            rows = RawRows(**vars(self.inputs.basis(self.inputs(x[block]))), raw=x[block])
            quantiles[block] = self.ensemble(rows)
            for own, hurdle in zip(log_odds, self.hurdles, strict=True):
                own[block] = hurdle(rows)
        return self.distribution(quantiles, log_odds)

    def copula(self, x: Floats, groups: Ints | None = None) -> Copula:
        return cast(ForwardStack, self.ensemble.members[0]).forecaster.copula(x)
