"""A model with a time: a forecaster answers later rows, and follows the outcomes that are observed."""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.censoring.mixture import MayNeverEnd
from qgp.core.censoring.tail import WithTail
from qgp.core.constraints.amounts import Amounts
from qgp.core.constraints.ordered import Ordered
from qgp.core.data import UNSEEN, Bools, Dataset, Floats, Ints
from qgp.core.fit import Parts, Predictor, Router, parted
from qgp.core.forecasting import observing
from qgp.core.forecasting.forecaster import Forecaster
from qgp.core.preprocessing.target import TargetScaler
from qgp.core.state import stored


@stored("in_time")
@dataclass(frozen=True)
class InTime(Router):
    """Rows up to their series' last one are filled in from both sides, by the `past`."""

    past: Predictor
    forecaster: Forecaster

    def are_later(self, x: Floats) -> Bools:
        return self.forecaster.are_later(x)

    def _parts(self, x: Floats) -> Parts:
        return parted(x, [(self.are_later(x), self.forecaster)], self.past)


@dataclass(frozen=True)
class Observing(Router):
    """A model with its outcomes, which answer the rows after them. Other rows get the model's own answer.

    levels: (d,), as in the model's `Dataset`. Series that only the outcomes have had come after those.
    """

    model: InTime
    levels: Ints
    state: observing.State

    def _parts(self, x: Floats) -> Parts:
        """To the model, an added series is a new one."""
        forecaster = self.state.forecaster
        is_later = forecaster.are_later(x) & bool(self.state.batches)
        is_added = ~is_later[:, None] & (self.levels > 0) & (x >= self.levels)
        own, group = np.where(is_added, UNSEEN, x), forecaster.roles.group
        if group is not None:
            own[:, group] = np.where(is_added[:, group], -len(x) - x[:, group], x[:, group])
        return parted(own, [(is_later, forecaster)], self.model)


def observed(
    predictor: Predictor, levels: Ints, rows: Dataset, sieve: observing.Sieve | None = None
) -> Predictor | None:
    """With these outcomes too; None if it has no forecaster to take them. levels: as in `Observing`."""
    if isinstance(predictor, MayNeverEnd):  # its forecaster knows only of the cases that end
        sieve = predictor.will_end
    if isinstance(predictor, WithTail):  # its forecaster knows only whether a row got past the tail's start
        start = predictor.tail.start
        seen = None if rows.seen is None else rows.seen | (rows.y >= start)
        rows = replace(rows, y=np.minimum(rows.y, start), seen=seen)
    if isinstance(predictor, Amounts):  # its forecaster knows y over the exposure
        rows = replace(rows, y=rows.y / rows.x[:, predictor.chance.exposure])
    if isinstance(predictor, Ordered | WithTail | MayNeverEnd | Amounts):
        inner = observed(predictor.predictor, levels, rows, sieve)
        if isinstance(predictor, Ordered) and isinstance(inner, Observing):
            predictor = _on_support_of(predictor, inner.state.forecaster.scaler)
        return inner and replace(predictor, predictor=inner)
    if isinstance(predictor, InTime):
        predictor = Observing(predictor, levels, observing.State.of(predictor.forecaster))
    if isinstance(predictor, Observing):
        return replace(predictor, state=observing.observe(predictor.state, rows, sieve))
    return None


def _on_support_of(ordered: Ordered, scaler: TargetScaler) -> Ordered:
    """An order keeps y's limits and grid for itself, and outcomes may have passed them."""
    return replace(ordered, limits=np.array([scaler.floor, scaler.cap]), grid=scaler.grid)
