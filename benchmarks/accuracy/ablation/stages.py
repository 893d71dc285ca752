"""A rolling table's forecasts in two stages, so that a mechanism of the second costs no pass of the filters.

The filters do not depend on what follows them. So their outlook at each origin is found once, and the spread
and the correction then meet the outcomes as `Forecaster.observe` has them do.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.accuracy.rolling.runs import TAU
from benchmarks.accuracy.rolling.tables import Rolling
from qgp.core.data import Dataset, Ints
from qgp.core.forecasting import correction, training
from qgp.core.forecasting.forecaster import Forecaster
from qgp.core.forecasting.scores import horizon_of
from qgp.core.preprocessing.repeats import distinct_rows
from qgp.core.run import Run
from qgp.core.scoring.scores import pinball_loss
from qgp.core.series import fitting
from qgp.core.series.filters import Filters, Outlook
from qgp.core.series.plan import ForecasterPlan
from qgp.models import TrainOptions, prepare
from qgp.tables import from_python

_PERIOD_STEPS = 4  # as outcomes are observed


@dataclass(frozen=True)
class Split:
    """The `known` rows, and the `later` ones of their series, which lie so many `steps` after the first."""

    known: Dataset
    later: Dataset
    steps: Ints
    horizon: int

    @classmethod
    def of(cls, table: Rolling) -> "Split":
        is_later = table.step >= table.first
        options = TrainOptions(target=table.target, time=table.time, group=table.group, horizon=table.horizon)
        prepared = prepare(from_python(table.frame[~is_later]), None, options)
        known = distinct_rows(prepared.data).data
        x = prepared.encoder.encode(from_python(table.frame[is_later]))[0]
        y, kept = table.frame[table.target].to_numpy(float)[is_later], known.roles.groups(x) >= 0
        later = replace(known, x=x, y=y, weight=np.ones(len(y))).take(kept)
        return cls(known, later, table.step[is_later][kept] - table.first, table.horizon)

    def rounds(self) -> Iterator[tuple[Ints, list[Ints]]]:
        """For each origin, its rows; and the places among them of each period's, by series and time."""
        series, parts = self.later.roles.groups(self.later.x), -(-self.horizon // _PERIOD_STEPS)
        for origin in np.unique(self.steps // self.horizon):
            rows = np.flatnonzero(self.steps // self.horizon == origin)
            period, order = self.steps[rows] * parts // self.horizon, np.argsort(series[rows], kind="stable")
            yield rows, [order[period[order] == each] for each in np.unique(period)]


@dataclass(frozen=True)
class Filtered:
    """passed: what `pass_through` gave. outlook: of the later rows, each from its origin."""

    plan: ForecasterPlan
    passed: tuple[Filters, Outlook, Any]
    outlook: Outlook

    @classmethod
    def of(cls, split: Split) -> "Filtered":
        plan, passes = training.search(split.known, Run()), []

        def noted(*arguments: Any) -> Any:
            passes.append(fitting.pass_through(*arguments))
            return passes[0]

        forecaster = _fitted(split, plan, noted)
        filters, outlooks, later = passes[0][0], [], split.later
        panel, y = forecaster._panel(later.x), forecaster.scaler.forward(later.y)
        for rows, periods in split.rounds():
            outlooks.append(filters.look(panel.take(rows)))
            for own in (rows[each] for each in periods):
                filters = filters.observe(panel.take(own), y[own], later.weight[own])
        return cls(plan, passes[0], Outlook.joined(outlooks))

    def loss(self, split: Split) -> float:
        """The mean pinball loss of the later rows."""
        forecaster, y = _fitted(split, self.plan, lambda *_: self.passed), split.later.y
        forecaster = replace(forecaster, scaler=forecaster.scaler.after(y))
        warps = [track.warp for track in self.passed[0].tracks]
        used, whole = [warps.index(track.warp) for track in forecaster.filters.tracks], self.outlook
        outlook = Outlook(whole.panel, whole.moments[:, used], whole.memory[:, used], whole.pooled[:, used])
        blend = forecaster.blend(outlook)
        scores = correction.scores_of(forecaster.distribution(blend), y)
        x = correction.circumstances(forecaster.filters, outlook, forecaster.lead)

        state, shift, stretch = forecaster.correction, np.zeros(len(y)), forecaster._caution(outlook)
        leaves = state.trees.leaves(x)
        for rows, periods in split.rounds():
            given = state.of(x[rows], leaves[rows])
            shift[rows], stretch[rows] = given.shift, stretch[rows] * given.stretch * state.width
            for own in periods:
                arrived = correction.Corrected(
                    given.leaves[own], given.inputs[own], given.shift[own], given.stretch[own]
                )
                steps = len(np.unique(split.steps[rows[own]]))
                state = state.observe(arrived, scores[rows[own]], np.ones(len(own)), steps)
        quantiles = forecaster.distribution(correction.moved(blend, shift, stretch)).quantiles(TAU)
        return float(pinball_loss(y[:, None], quantiles, TAU).mean())


def _fitted(split: Split, plan: ForecasterPlan, pass_through: Any) -> Forecaster:
    """With no joint draws, which the loss does not see."""
    with patch.multiple(training, pass_through=pass_through, _with_dependence=lambda found, *_: found):
        return training.fit(split.known, plan, horizon_of(split.known, 0)[1], Run()).forecaster
