"""Fitting censored rows by stochastic EM: draw each unseen y from a model, above its bound, and fit again."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from qgp.core.censoring.kaplan_meier import LevelCurve, levels_of
from qgp.core.censoring.tobit import Tobit
from qgp.core.config import AutoConfig
from qgp.core.data import Dataset, Floats, Ints, Progress, Roles, span
from qgp.core.distributions import ByRow, Distribution
from qgp.core.fit import TAU, Fit, HeldOut
from qgp.core.numerics import blocks, spread_evenly, weighted_quantiles
from qgp.core.preprocessing import support
from qgp.core.repeats import originals

Method = Callable[[Dataset, np.random.Generator, Progress, AutoConfig], Fit]
Predict = Callable[[Floats], Distribution]

_TEACHING_ROWS = 20_000  # that the models before the last are fitted on
_ROUNDS = 1
_BLOCK = 4096


def fit_censored(
    method: Method, data: Dataset, rng: np.random.Generator, progress: Progress, config: AutoConfig
) -> Fit:
    """The method's fit to a table in which each censored y is replaced by a draw of the true one."""
    progress(0, "completing censored rows")
    distinct, place = _distinct_shuffled(data, rng)
    y = _complete(method, distinct, rng, span(progress, 0, 0.5, "completing censored rows"), config)[place]
    fit = method(replace(data, y=y, seen=None), rng, span(progress, 0.5, 1), config)

    def with_baseline(scored: HeldOut) -> HeldOut:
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
    draws = _Draws(data, rng, config)

    tobit = Tobit.fit(taught, config)
    y = draws.complete(tobit.held_out, tobit.predict)
    for _ in range(_ROUNDS):
        fit = method(replace(taught, y=y[:_TEACHING_ROWS], seen=None), rng, span(progress, 0.2, 0.95), config)
        y = draws.complete(_of_all_rows(fit, taught), fit.predictor.predict)
    return y


def _of_all_rows(fit: Fit, data: Dataset) -> Distribution:
    """Held out where it can be: a row that the fit took for a copy was not."""
    rest = np.setdiff1d(np.arange(len(data.y)), fit.scored.rows)
    parts = [(fit.scored.rows, fit.scored.distribution)]
    return ByRow([*parts, (rest, fit.predictor.predict(data.x[rest]))] if len(rest) else parts)


class _Draws:
    def __init__(self, data: Dataset, rng: np.random.Generator, config: AutoConfig) -> None:
        assert data.seen is not None
        self._data, self._seen, self._rng = data, data.seen, rng
        self._step = _step(data.y, config)

    def complete(self, held_out: Distribution, predict: Predict) -> Floats:
        """y with its censored values drawn. `held_out` is of the first rows; `predict` serves the rest."""
        data, first = self._data, slice(len(held_out))
        # On a grid, a value above y is at least a step above, and so lies past half a step before rounding.
        bound = data.y + np.where(self._seen, 0, self._step / 2)
        levels = levels_of(held_out, bound[first], self._seen[first])
        curve = LevelCurve.fit(levels, self._seen[first], data.weight[first])
        y, censored = data.y.copy(), np.flatnonzero(~self._seen)
        early, late = np.split(censored, [censored.searchsorted(len(held_out))])
        y[early] = self._draw(held_out.take(early), bound[early], curve)
        for block in blocks(len(late), _BLOCK):
            y[late[block]] = self._draw(predict(data.x[late[block]]), bound[late[block]], curve)
        if self._step:
            y[censored] = data.y[censored] + self._step * np.maximum(
                np.rint((y - data.y)[censored] / self._step), 1
            )
        return y

    def _draw(self, distribution: Distribution, bound: Floats, curve: LevelCurve) -> Floats:
        chance = np.empty(len(bound))
        order = np.argsort(distribution.quantiles(np.array([0.5]))[:, 0], kind="stable")
        chance[order] = spread_evenly(len(bound), self._rng.random())
        level = curve.level_above(distribution.cdf(bound), chance)
        return np.maximum(distribution.invert(level[:, None])[:, 0], bound)


def _step(y: Floats, config: AutoConfig) -> float:
    """That of the even grid on which y lies, such as whole days; 0 if there is none."""
    grid = support.grid(y, config)
    if grid is None or len(grid) < 2:
        return 0.0
    gaps = np.diff(grid)
    return float(np.diff(np.unique(y)).min()) if np.allclose(gaps, gaps[0], rtol=1e-5, atol=0) else 0.0
