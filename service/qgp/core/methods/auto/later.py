"""A model with a time: a forecaster answers later rows, and follows the outcomes that are observed."""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import UNSEEN, Bools, Dataset, Floats, Ints
from qgp.core.distributions import ByRow, Distribution
from qgp.core.distributions.copula import Copula, CopulaByRow
from qgp.core.fit import Predictor
from qgp.core.forecasting import observing
from qgp.core.forecasting.forecaster import Forecaster
from qgp.core.state import stored


@stored("in_time")
@dataclass(frozen=True)
class InTime:
    """Rows up to their series' last one are filled in from both sides, by the `past`.

    is_stacked: in a model of format 2, the `past` answers later rows too.
    """

    past: Predictor
    forecaster: Forecaster
    is_stacked: bool = False

    def predict(self, x: Floats) -> Distribution:
        return _predict(self._parts(x), x)

    def copula(self, x: Floats) -> Copula:
        return CopulaByRow([(rows, part.copula(x[rows])) for rows, part in self._parts(x)])

    def _parts(self, x: Floats) -> list[tuple[Ints, Predictor]]:
        return _split(_are_later(self.forecaster, x) & (not self.is_stacked), self.forecaster, self.past)


@dataclass(frozen=True)
class Observing:
    """A model with its outcomes, which answer the rows after them. Other rows get the model's own answer.

    levels: (d,), as in the model's `Dataset`. Series that only the outcomes have had come after those.
    """

    model: InTime
    levels: Ints
    state: observing.State

    @classmethod
    def of(cls, model: InTime, levels: Ints) -> "Observing":
        return cls(model, levels, observing.State.of(model.forecaster))

    def observe(self, rows: Dataset) -> "Observing":
        return replace(self, state=observing.observe(self.state, rows))

    def predict(self, x: Floats) -> Distribution:
        return _predict(*self._parts(x))

    def copula(self, x: Floats) -> Copula:
        parts, x = self._parts(x)
        return CopulaByRow([(rows, part.copula(x[rows])) for rows, part in parts])

    def _parts(self, x: Floats) -> tuple[list[tuple[Ints, Predictor]], Floats]:
        """Also returns the rows as their parts take them: to the model, an added series is a new one."""
        is_later = _are_later(self.state.forecaster, x) & bool(self.state.batches)
        is_added = ~is_later[:, None] & (self.levels > 0) & (x >= self.levels)
        own, group = np.where(is_added, UNSEEN, x), self.state.forecaster.roles.group
        if group is not None:
            own[:, group] = np.where(is_added[:, group], -len(x) - x[:, group], x[:, group])
        return _split(is_later, self.state.forecaster, self.model), own


def _are_later(forecaster: Forecaster, x: Floats) -> Bools:
    """All rows of a new series are."""
    series, last = forecaster.roles.groups(x), forecaster.filters.last
    return np.asarray(x[:, forecaster.roles.time] > last[np.clip(series, -1, len(last) - 1)])


def _split(is_later: Bools, later: Predictor, other: Predictor) -> list[tuple[Ints, Predictor]]:
    parts: list[tuple[Ints, Predictor]] = [
        (np.flatnonzero(is_later), later),
        (np.flatnonzero(~is_later), other),
    ]
    return [part for part in parts if len(part[0])] or parts[1:]


def _predict(parts: list[tuple[Ints, Predictor]], x: Floats) -> Distribution:
    found = [(rows, part.predict(x[rows])) for rows, part in parts]
    return found[0][1] if len(found) == 1 else ByRow(found)
