"""Fitting censored rows by stochastic EM: draw each unseen y from a model, above its bound, and fit again."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from qgp.core.censoring.draws import Draws
from qgp.core.censoring.tobit import Tobit
from qgp.core.config import AutoConfig
from qgp.core.data import Dataset, Floats, Ints, Progress, Roles, span
from qgp.core.distributions import ByRow, Distribution
from qgp.core.fit import TAU, Fit, HeldOut
from qgp.core.numerics.arrays import weighted_quantiles
from qgp.core.preprocessing.repeats import originals

Method = Callable[[Dataset, np.random.Generator, Progress, AutoConfig], Fit]

_TEACHING_ROWS = 20_000  # that the models before the last are fitted on
_ROUNDS = 2  # of fits between the first model and the last; each removes most of what that model got wrong
_COMPLETING_TIME, _TOBIT_TIME = 0.6, 0.1  # the share of a fit that completes the rows, and of that


def fit_censored(
    method: Method, data: Dataset, rng: np.random.Generator, progress: Progress, config: AutoConfig
) -> Fit:
    """The method's fit to a table in which each censored y is replaced by a draw of the true one."""
    if len(data.y) < config.small_censored_rows:
        config = replace(config, column_segments=config.censored_segments)
    completing = span(progress, 0, _COMPLETING_TIME, "completing censored rows")
    completing(0, "")
    distinct, place = _distinct_shuffled(data, rng)
    y = _complete(method, distinct, rng, completing, config)[place]
    fit = method(replace(data, y=y, seen=None), rng, span(progress, _COMPLETING_TIME, 1), config)

    def with_baseline(scored: HeldOut) -> HeldOut:
        """The default one would take censored values at their word."""
        baseline = np.tile(weighted_quantiles(y, data.weight, TAU), (len(scored.rows), 1))
        return scored if scored.baseline is not None else replace(scored, baseline=baseline)

    others = {name: with_baseline(each) for name, each in fit.others.items()}
    return replace(fit, scored=with_baseline(fit.scored), others=others)


def _distinct_shuffled(data: Dataset, rng: np.random.Generator) -> tuple[Dataset, Ints]:
    """Each row once, and each row's place among those. Copies must get one draw, to stay copies."""
    assert data.seen is not None
    original = originals(np.c_[data.x, data.seen], data.y)
    weight = np.bincount(original, data.weight, len(original))
    in_order = np.lexsort([weight, data.seen, data.y, *data.x.T])
    kept = rng.permutation(in_order[original[in_order] == in_order])
    place = np.empty(len(original), int)
    place[kept] = np.arange(len(kept))
    return replace(data.take(kept), weight=weight[kept] / weight[kept].mean()), place[original]


def _complete(
    method: Method, data: Dataset, rng: np.random.Generator, progress: Progress, config: AutoConfig
) -> Floats:
    # A row is completed from all the others, later ones and those of its group included.
    roles = Roles(calendar=data.roles.calendar)
    data = replace(data.ignoring([data.roles.clock]), roles=roles)
    taught = data.take(slice(_TEACHING_ROWS))
    config = replace(config, scored_rows=_TEACHING_ROWS, dependence_score=np.inf)
    tobit = Tobit.fit(taught, rng, config)
    draws = Draws(data, tobit.influence(taught), rng, config)
    y = draws.complete(tobit.held_out, tobit.predict)
    for start, end in pairwise(np.linspace(_TOBIT_TIME, 1, _ROUNDS + 1).tolist()):
        completed = replace(taught, y=y[:_TEACHING_ROWS], seen=None)
        fit = method(completed, rng, span(progress, start, end), config)
        y = draws.complete(_of_all_rows(fit, taught), fit.predictor.predict)
    return y


def _of_all_rows(fit: Fit, data: Dataset) -> Distribution:
    """Held out where it can be: a row that the fit took for a copy was not."""
    rest = np.setdiff1d(np.arange(len(data.y)), fit.scored.rows)
    parts = [(fit.scored.rows, fit.scored.distribution)]
    return ByRow([*parts, (rest, fit.predictor.predict(data.x[rest]))] if len(rest) else parts)
