"""Regimes: the stretches of rows between jumps in level or spread, which a model's updates have found.

A row's regime is one more column, so every learner can tell what changed and keep what did not. New rows
are of the latest regime, whose errors count most in the diagnostics.
A model with a time needs none of this, since its filters follow a jump.
"""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Dataset, Floats, Ints
from qgp.core.distributions import Distribution
from qgp.core.distributions.copula import Copula
from qgp.core.fit import Fit, HeldOut, Wrapper
from qgp.core.state import stored

_EARLIER_SHARE = 0.3  # the most that the errors of all earlier regimes count, beside those of the latest


@stored("latest_regime")
@dataclass(frozen=True)
class InLatestRegime(Wrapper):
    """A predictor that was fitted `with_regimes`, for rows that come without."""

    regime: float

    def predict(self, x: Floats) -> Distribution:
        return self.predictor.predict(self._dated(x))

    def copula(self, x: Floats) -> Copula:
        return self.predictor.copula(self._dated(x))

    def _dated(self, x: Floats) -> Floats:
        return np.concatenate([x, np.full((len(x), 1), self.regime)], axis=1)


def with_regimes(data: Dataset, regime: Ints | None) -> Dataset:
    if regime is None:
        return data
    roles = replace(data.roles, regime=data.x.shape[1])
    return replace(data, x=np.c_[data.x, regime], levels=np.r_[data.levels, 0], roles=roles)


def in_latest_regime(fit: Fit, data: Dataset) -> Fit:
    """From a fit to rows `with_regimes`, one for rows with the user's columns alone."""
    column = data.roles.regime
    if column is None:
        return fit

    def reweighted(scored: HeldOut) -> HeldOut:
        own = 1 if scored.weight is None else scored.weight
        return replace(scored, weight=own * _recency(data.x[:, column], scored.rows))

    return replace(
        fit.rescored(reweighted),
        predictor=InLatestRegime(fit.predictor, float(data.x[:, column].max())),
        relevance=fit.relevance[:column],
        dependence=replace(
            fit.dependence, subject=tuple(each for each in fit.dependence.subject if each != column)
        ),
    )


def _recency(regime: Floats, rows: Ints) -> Floats:
    """How much each of these rows' errors says of the next ones: 1 in the latest regime, and less before."""
    is_latest = regime[rows] == regime.max()
    if is_latest.all() or not is_latest.any():
        return np.ones(len(rows))
    return np.where(is_latest, 1.0, min(_EARLIER_SHARE * is_latest.sum() / (~is_latest).sum(), 1.0))
