"""Eras: the stretches of rows between jumps in level or spread, which a model's updates have found.

A row's era is one more number column, so every learner can tell what changed and keep what did not. New rows
are of the latest era, and its errors count most when the model is stacked, calibrated and scored.
"""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Dataset, Floats, Ints
from qgp.core.distributions import Distribution
from qgp.core.distributions.copula import Copula
from qgp.core.fit import Fit, HeldOut, Predictor
from qgp.core.state import stored

_EARLIER_SHARE = 0.3  # the most that the errors of all earlier eras count, beside those of the latest


@stored("latest_era")
@dataclass(frozen=True)
class InLatestEra:
    """A predictor that was fitted `with_eras`, for rows that come without."""

    predictor: Predictor
    era: float

    def predict(self, x: Floats) -> Distribution:
        return self.predictor.predict(self._dated(x))

    def copula(self, x: Floats) -> Copula:
        return self.predictor.copula(self._dated(x))

    def _dated(self, x: Floats) -> Floats:
        return np.concatenate([x, np.full((len(x), 1), self.era)], axis=1)


def with_eras(data: Dataset, era: Ints) -> Dataset:
    roles = replace(data.roles, era=data.x.shape[1])
    return replace(data, x=np.c_[data.x, era], levels=np.r_[data.levels, 0], roles=roles)


def in_latest_era(fit: Fit, data: Dataset) -> Fit:
    """From a fit to rows `with_eras`, one for rows with the user's columns alone."""
    column = data.roles.era

    def reweighted(scored: HeldOut) -> HeldOut:
        if scored.horizons:  # a backtest has its own weights
            return scored
        own = 1 if scored.weight is None else scored.weight
        return replace(scored, weight=own * recency(data, scored.rows))

    return replace(
        fit,
        predictor=InLatestEra(fit.predictor, float(data.x[:, column].max())),
        scored=reweighted(fit.scored),
        others={name: reweighted(each) for name, each in fit.others.items()},
        relevance=fit.relevance[:column],
        dependence=replace(
            fit.dependence, subject=tuple(each for each in fit.dependence.subject if each != column)
        ),
    )


def recency(data: Dataset, rows: Ints) -> Floats:
    """How much each of these rows' errors says of the next ones: 1 in the latest era, and less before."""
    if data.roles.era is None:
        return np.ones(len(rows))
    era = data.x[:, data.roles.era]
    is_latest = era[rows] == era.max()
    if is_latest.all() or not is_latest.any():
        return np.ones(len(rows))
    return np.where(is_latest, 1.0, min(_EARLIER_SHARE * is_latest.sum() / (~is_latest).sum(), 1.0))
