"""A fitted model, as it is stored and as it goes on in time."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from qgp.core.data import Floats
from qgp.core.distributions import Distribution, Gaussian
from qgp.core.distributions.copula import FactorCopula
from qgp.core.state import State, stored
from qgp.models.answers import future, plans
from qgp.models.answers.answering import Levels
from qgp.models.answers.records import (
    Forecast,
)
from qgp.models.answers.scoring import Scoring
from qgp.models.backtest import Backtest
from qgp.models.description.arguments import (
    check_reply,
    check_whole,
    checked_tau,
)
from qgp.models.migrations.versions import restored, stamped
from qgp.tables.limits import DEFAULT_LIMITS, Limits
from qgp.tables.table import Table


@stored("constant")
@dataclass(frozen=True)
class Constant:
    """The predictor of a target that never varied, whatever the method."""

    value: float

    def predict(self, x: Floats) -> Distribution:
        return Gaussian(np.full(len(x), self.value), np.zeros(len(x)))

    def copula(self, x: Floats) -> FactorCopula:
        return FactorCopula.independent(len(x))


@stored("model")
@dataclass(frozen=True)
class Model(Scoring):
    """It never changes, so threads may share it. Its other answers are in `Answering` and `Scoring`."""

    backtest: Backtest | None = field(default=None, kw_only=True)

    @property
    def trained(self) -> "Model":
        """The model without any outcomes that it has observed."""
        return self

    @property
    def outcomes(self) -> int:
        """How many it has observed."""
        return 0

    def to_state(self) -> State:
        """One dict of arrays and JSON values."""
        return stamped(self)

    @classmethod
    def from_state(cls, state: State) -> "Model":
        return restored(cls, state)

    def forecast(
        self,
        steps: int,
        tau: Levels,
        groups: Sequence[Any] | None = None,
        plan: Table | None = None,
        *,
        limits: Limits = DEFAULT_LIMITS,
    ) -> Forecast:
        """Each series goes on from its own last row. A group of several columns is a list of their values.

        plan: the other features. If it has the group columns, `groups` are by default its own.
        """
        check_whole("steps", steps, 1)
        encoder, levels = self.encoder, checked_tau(tau, limits)
        history, plan = future.check_forecastable(encoder, self.history), plans.checked_plan(encoder, plan)
        planned = plans.planned_series(encoder, plan) if groups is None else None
        cells, series = future.chosen_series(encoder, planned or groups, limits)
        rows, width = int(steps) * len(series), 1 + len(cells) + len(plans.planned_features(encoder))
        check_reply(rows * (len(levels) + width), limits)
        limits.check_shape(rows, width)
        x = {str(encoder.columns.time): future.next_moments(encoder, history, series, steps)}
        x |= {name: [cell for cell in column for _ in range(steps)] for name, column in cells.items()}
        table = Table(dict(x), rows, limits=limits)
        if plan is not None:
            table, features = plans.with_plan(encoder, history, table, plan)
            x |= features
        answer = self.quantiles(table, levels, limits=limits)
        warnings = answer.warnings + future.ended_warnings(history, series, steps)
        warnings += plans.unplanned_warnings(history, series) if planned else []
        return Forecast(encoder.as_sent(x), levels, answer.quantiles, warnings)
