"""The series learner of `qgp.core.series`, as a member of the stack for later rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qgp.core.data import Bools, Floats, Ints, Progress, Roles
from qgp.core.distributions.copula import Copula
from qgp.core.ensemble.levels import SCORES
from qgp.core.ensemble.members import Fitted
from qgp.core.learners.problem import Problem
from qgp.core.preprocessing.basis import Rows
from qgp.core.preprocessing.encoding import OneHotEncoder
from qgp.core.series import Backtest, Forecaster, ForecasterPlan, Observed, Panel, fit_series, search_series
from qgp.core.state import stored


@stored("series")
@dataclass(frozen=True)
class Series:
    """`encoder` makes the features other than time and group; it is None if there are none."""

    roles: Roles
    encoder: OneHotEncoder | None
    forecaster: Forecaster

    def __call__(self, rows: Rows) -> list[Floats]:
        assert rows.raw is not None
        return self.forecaster.candidates(_panel(self.roles, self.encoder, rows.raw))

    def keeping(self, wanted: Bools) -> "Series":
        return replace(self, forecaster=self.forecaster.keeping(wanted))

    def copula(self, raw: Floats, encoded: Floats, groups: Ints | None) -> Copula:
        return _ForecastErrors(self.forecaster, _panel(self.roles, self.encoder, raw))

    def describe(self) -> dict[str, Any]:
        return {"learner": "series", **self.forecaster.describe()}


@dataclass(frozen=True)
class _ForecastErrors:
    forecaster: Forecaster
    panel: Panel

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        return self.forecaster.joint_scores(self.panel, count, rng)


@stored("series_plan")
@dataclass(frozen=True)
class SeriesPlan:
    forecaster: ForecasterPlan

    def fit(self, problem: Problem, progress: Progress) -> list[Fitted]:
        forward, config = problem.forward, problem.config
        assert forward is not None
        encoder, rows = _observed(problem)
        order = np.argsort(forward.origin, kind="stable")
        backtest = Backtest(forward.rows[order], forward.origin[order], forward.recency[order])
        forecaster, quantiles = fit_series(
            rows, self.forecaster, backtest, SCORES, problem.run.rng("series"), progress, config.series
        )
        scored = np.argsort(order)[: config.scored_rows]
        member, held_out = (
            Series(problem.data.roles, encoder, forecaster),
            [table[scored] for table in quantiles],
        )
        return [Fitted(member, forward, held_out, prior_weight=config.series_prior_weight, leads=True)]


def search(problem: Problem, earlier: Sequence[Fitted], progress: Progress) -> list[SeriesPlan]:
    if problem.forward is None:
        return []
    _, rows = _observed(problem)
    return [SeriesPlan(search_series(rows, problem.run.rng("series"), progress, problem.config.series))]


def _observed(problem: Problem) -> tuple[OneHotEncoder | None, Observed]:
    data, roles = problem.data, problem.data.roles
    others = data.ignoring([roles.group, roles.time, roles.clock, *roles.calendar])
    encoder = OneHotEncoder.fit(others.x, others.levels, problem.config)
    used = encoder if len(encoder.numbers.source) or len(encoder.flag_source) else None
    return used, Observed(_panel(roles, used, data.x), problem.target.y, problem.weight, problem.keys)


def _panel(roles: Roles, encoder: OneHotEncoder | None, x: Floats) -> Panel:
    clock = None if roles.clock is None else x[:, roles.clock]
    features = encoder(x) if encoder else np.empty((len(x), 0))
    return Panel(x[:, roles.time], clock, roles.groups(x), features)
