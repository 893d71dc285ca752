"""The model of durations that may never end: a chance that a case ends, and a fit of when it does."""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.censoring.cure import Cure, chance_given, chance_of
from qgp.core.data import UNSEEN, Bools, Dataset, Floats, Ints
from qgp.core.distributions import Distribution, PointMass
from qgp.core.fit import Fit, HeldOut, Predictor, Wrapper
from qgp.core.preprocessing.repeats import row_keys
from qgp.core.regression import Linear
from qgp.core.relevance import moves
from qgp.core.state import stored


@stored("may_never_end")
@dataclass(frozen=True)
class MayNeverEnd(Wrapper):
    """The `log_odds` that a case ends, and the `predictor` of when it does."""

    log_odds: Linear

    def predict(self, x: Floats) -> Distribution:
        return PointMass.unending(self.predictor.predict(x), chance_of(self.log_odds(x)))

    def will_end(self, rows: Dataset, when: Predictor) -> Bools:
        """Draws which rows end, by their chance given how long they have lasted. Only those tell of `when`.

        The draw is systematic, so about the expected number end, and its seed is the rows themselves.
        """
        assert rows.seen is not None
        chance = chance_given(chance_of(self.log_odds(rows.x)), rows.seen, when.predict(rows.x).cdf(rows.y))
        start = np.random.default_rng(row_keys(rows.x[:1])).random()
        drawn = np.floor(start + np.cumsum(chance * ~rows.seen))
        return np.asarray(rows.seen | (np.diff(drawn, prepend=0) > 0))


def with_cure(fit: Fit, cure: Cure, data: Dataset, place: Ints) -> Fit:
    """From a fit of when the rows of `data` end, or would have. Each has its `place` among the cure's."""
    model = MayNeverEnd(fit.predictor, cure.log_odds)
    times = np.quantile(data.y[data.seen], [0.25, 0.5, 0.75, 1])

    def unending(scored: HeldOut) -> HeldOut:
        x, chance = data.x[scored.rows], cure.held_out[place[scored.rows]]
        if scored.validation == "by_group" and data.roles.group is not None:
            x[:, data.roles.group] = UNSEEN
            chance = chance_of(cure.log_odds(x))
        return replace(scored, distribution=PointMass.unending(scored.distribution, chance))

    def ended(x: Floats) -> Floats:
        distribution = model.predict(x)
        return np.column_stack([distribution.cdf(np.full(len(x), time)) for time in times])

    return replace(fit.rescored(unending), predictor=model, relevance=moves(ended, data.x[np.argsort(place)]))
