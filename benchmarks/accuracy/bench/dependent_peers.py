"""The tabular peers for later rows and new groups. They get the calendar, and validate as they are tested."""

import numpy as np
import pandas as pd

from benchmarks.accuracy.bench import peers
from benchmarks.protocol import Predict, Train, standardising_y
from benchmarks.suites.entry import Design
from qgp.core.data import Bools, Floats


def _features(x: pd.DataFrame, design: Design) -> pd.DataFrame:
    if not design.time:
        return x.drop(columns=design.group)  # no test row is of a known group
    if pd.api.types.is_numeric_dtype(x[design.time]):
        return x
    moment = pd.to_datetime(x[design.time])
    calendar = {f"_{part}": getattr(moment.dt, part) for part in ("weekday", "dayofyear", "month", "hour")}
    return x.assign(**calendar, **{design.time: (moment - pd.Timestamp(0)) / pd.Timedelta(days=1)})


def _validation_rows(x: pd.DataFrame, design: Design) -> Bools:
    """Those of the last moments, or of random groups."""
    units, unit = np.unique(x[design.time or design.group], return_inverse=True)
    rank = unit if design.time else np.random.RandomState(1).permutation(len(units))[unit]
    return np.asarray(len(units) - 1 - rank < peers.VALIDATION_SHARE * len(units))


def conformal_shifts(y: Floats, quantiles: Floats, tau: Floats) -> Floats:
    """Romano et al. (2019): what to add to each quantile, so that central intervals cover their share.

    The levels must be symmetric about the median, which stays as it is.
    """
    shifts = np.zeros(len(tau))
    for low in range(len(tau) // 2):
        high = -1 - low
        outside = np.maximum(quantiles[:, low] - y, y - quantiles[:, high])
        shifts[high] = np.quantile(outside, tau[high] - tau[low], method="higher")
        shifts[low] = -shifts[high]
    return shifts


def conformal_lightgbm(design: Design) -> Train:
    def train(x: pd.DataFrame, y: Floats, tau: Floats) -> Predict:
        features, held = _features(x, design), _validation_rows(x, design)
        trial, refitted = peers.boost(features, y, tau, held)
        shifts = conformal_shifts(y[held], np.sort(trial(features[held])), tau)
        return lambda new: np.sort(refitted(_features(new, design))) + shifts

    return standardising_y(train)


def forest(design: Design) -> Train:
    if design.at_random:
        return peers.forest

    def train(x: pd.DataFrame, y: Floats, tau: Floats) -> Predict:
        predict = peers.forest(_features(x, design), y, tau)
        return lambda new: predict(_features(new, design))

    return train
