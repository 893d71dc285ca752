"""A censored table in which each unseen y is replaced by a draw of the true one."""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.censoring.draws import Draws
from qgp.core.censoring.tobit import Tobit
from qgp.core.data import Dataset, Floats, Ints, Roles
from qgp.core.distributions import ByRow, Distribution
from qgp.core.fit import Fit
from qgp.core.preprocessing.repeats import distinct_rows
from qgp.core.run import Run

TEACHING_ROWS = 20_000
"""That the models which make the draws are fitted on."""


@dataclass(frozen=True)
class Completion:
    """y: of the distinct rows, among which each row of `data` has its `place`. Copies must stay copies.

    taught: the first of those rows. power: that of the first model's warp.
    """

    data: Dataset
    place: Ints
    taught: Dataset
    draws: Draws
    power: float
    y: Floats

    @classmethod
    def start(cls, data: Dataset, power: float | None, run: Run) -> "Completion":
        """With draws from a `Tobit` model. Given no `power`, that chooses one."""
        rng = run.rng()
        distinct, _, place = distinct_rows(data, rng)
        # A row is completed from all the others, later ones and those of its group included.
        distinct = replace(distinct.ignoring([data.roles.clock]), roles=Roles(calendar=data.roles.calendar))
        taught = distinct.take(slice(TEACHING_ROWS))
        tobit = Tobit.fit(taught, rng, run.config, power)
        draws = Draws(distinct, tobit.influence(taught), rng, run.config)
        return cls(
            data, place, taught, draws, tobit.warp.power, draws.complete(tobit.held_out, tobit.predict)
        )

    def teaching_rows(self) -> Dataset:
        return replace(self.taught, y=self.y[: len(self.taught.y)], seen=None)

    def redrawn(self, fit: Fit) -> "Completion":
        """From a fit to the `teaching_rows`."""
        return replace(self, y=self.draws.complete(_of_all_rows(fit, self.taught), fit.predictor.predict))

    def table(self) -> Dataset:
        return replace(self.data, y=self.y[self.place], seen=None)


def _of_all_rows(fit: Fit, data: Dataset) -> Distribution:
    """Held out where it can be: a row that the fit took for a copy was not."""
    rest = np.setdiff1d(np.arange(len(data.y)), fit.scored.rows)
    parts = [(fit.scored.rows, fit.scored.distribution)]
    return ByRow([*parts, (rest, fit.predictor.predict(data.x[rest]))] if len(rest) else parts)
