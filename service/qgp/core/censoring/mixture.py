"""The model of durations that may never end, and its held-out rows, from those of its two parts."""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.censoring.cure import ChanceOfEnding
from qgp.core.data import UNSEEN, Dataset, Floats, Ints, Roles
from qgp.core.distributions import ByRow, Distribution, PointMass
from qgp.core.distributions.copula import Copula
from qgp.core.fit import TAU, HeldOut, Predictor
from qgp.core.scoring.kaplan_meier import kaplan_meier
from qgp.core.state import stored

_SCORED_ROWS = 5000  # that never end; each stands for several if there are more
_MOVED_ROWS = 100  # on which the columns' relevance is measured


@stored("may_never_end")
@dataclass(frozen=True)
class MayNeverEnd:
    """The `chance` that a case ends, and the `predictor` of when, which was fitted to the cases that do.

    groups: the sorted codes of the groups that had such a case. The predictor takes any other for new.
    """

    chance: ChanceOfEnding
    predictor: Predictor
    roles: Roles
    groups: Ints

    def predict(self, x: Floats) -> Distribution:
        return PointMass.unending(self.when(x), self.chance(x))

    def when(self, x: Floats) -> Distribution:
        return self.predictor.predict(recoded(x, self.roles, self.groups))

    def copula(self, x: Floats) -> Copula:
        return self.predictor.copula(recoded(x, self.roles, self.groups))


def recoded(x: Floats, roles: Roles, groups: Ints) -> Floats:
    """With each group's place among `groups` as its code, and a negative code of its own for any other."""
    if roles.group is None:
        return x
    codes, x = roles.groups(x), x.copy()
    new = np.where(codes < 0, codes, codes.min(initial=0) - 1 - codes)
    x[:, roles.group] = np.where(np.isin(codes, groups), groups.searchsorted(codes), new)
    return x


def of_all_rows(scored: HeldOut, model: MayNeverEnd, data: Dataset, ends: Ints, chance: Floats) -> HeldOut:
    """From the held-out rows among those of the shuffled `data` that end. chance: (n,), held out.

    Each row that never ends is scored as often as a partner that does, with its weight and its horizon.
    """
    never = np.setdiff1d(np.arange(len(data.y)), ends)
    sampled = never[:_SCORED_ROWS]
    partners = _partners(data, ends, sampled)
    by_row = np.argsort(scored.rows, kind="stable")
    first, last = (scored.rows[by_row].searchsorted(partners, side) for side in ("left", "right"))
    borrowed = np.concatenate([by_row[:0], *(by_row[a:b] for a, b in zip(first, last, strict=True))])
    entries = np.r_[np.arange(len(scored.rows)), borrowed]
    rows = np.r_[ends[scored.rows], sampled.repeat(last - first)]
    is_added = np.arange(len(rows)) >= len(scored.rows)

    x, chance = data.x[rows], chance[rows]
    if scored.validation == "by_group" and data.roles.group is not None:
        x[:, data.roles.group] = UNSEEN
        chance = model.chance(x)
    parts = [(np.flatnonzero(~is_added), scored.distribution)]
    parts += [(np.flatnonzero(is_added), model.when(x[is_added]))] if len(borrowed) else []
    weight = np.where(is_added, len(never) / max(len(sampled), 1), 1.0)
    return replace(
        scored,
        distribution=PointMass.unending(ByRow(parts), chance),
        rows=rows,
        weight=weight if scored.weight is None else weight * scored.weight[entries],
        baseline=np.tile(_overall_quantiles(data), (len(rows), 1)),
        ahead=scored.ahead and scored.ahead.take(entries),
    )


def _partners(data: Dataset, ends: Ints, never: Ints) -> Ints:
    """Places among `ends`: each in turn, or with a time one of those at the next moment that has any."""
    turn = np.arange(len(never))
    if data.roles.time is None:
        return turn % len(ends)
    time = data.x[:, data.roles.time]
    by_time = np.argsort(time[ends], kind="stable")
    moments, first, count = np.unique(time[ends][by_time], return_index=True, return_counts=True)
    moment = np.minimum(moments.searchsorted(time[never]), len(moments) - 1)
    return np.asarray(by_time[first[moment] + turn % count[moment]])


def _overall_quantiles(data: Dataset) -> Floats:
    assert data.seen is not None
    curve = kaplan_meier(data.y, data.seen, data.weight)
    return np.asarray(np.r_[curve.values, np.inf][(1 - curve.surviving).searchsorted(TAU)])


def relevance(model: MayNeverEnd, data: Dataset) -> Floats:
    """How far the chance to have ended by a few times moves when a column takes another row's value."""
    x, times = data.x[:_MOVED_ROWS], np.quantile(data.y[data.seen], [0.25, 0.5, 0.75, 1])

    def ended(rows: Floats) -> Floats:
        distribution = model.predict(rows)
        return np.array([distribution.cdf(np.full(len(rows), time)) for time in times])

    before, other, columns = ended(x), np.roll(x, 1, axis=0), np.arange(x.shape[1])
    return np.array([np.abs(ended(np.where(columns == each, other, x)) - before).mean() for each in columns])
