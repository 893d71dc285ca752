"""Each model takes training rows and new x, and gives quantiles (rows, `TAU`), which may be infinite."""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.accuracy.survival.tables import Durations
from qgp import QuantileGP
from qgp.core.data import Floats
from qgp.core.fit import TAU

_PENALTY = 0.01  # without any, lifelines does not converge on some of the tables
_TREES, _LEAF_ROWS = 200, 15  # the leaves of scikit-survival's guide; its default of 3 does worse


def qgp(training: Durations, x: pd.DataFrame) -> Floats:
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        model = QuantileGP().fit(training.x, training.y, event=training.seen)
        return np.nan_to_num(model.predict(x, TAU), nan=np.inf)


def kaplan_meier(training: Durations, x: pd.DataFrame) -> Floats:
    curve = stats.ecdf(stats.CensoredData.right_censored(training.y, ~training.seen)).sf
    return _quantiles(curve.quantiles, curve.probabilities[None]).repeat(len(x), axis=0)


def accelerated_failure_time(family: str, training: Durations, x: pd.DataFrame) -> Floats:
    import lifelines

    known, new = _numbers(training.x, x)
    fitter = getattr(lifelines, f"{family}AFTFitter")(penalizer=_PENALTY)
    with warnings.catch_warnings(action="ignore"):
        fitter.fit(known.assign(y=training.y, seen=training.seen), "y", "seen")
    return np.column_stack([fitter.predict_percentile(new, p=1 - level) for level in TAU])


def forest(training: Durations, x: pd.DataFrame) -> Floats:
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.util import Surv

    known, new = _numbers(training.x, x)
    # Each node stores a whole curve, so the times are rounded up to a few hundred.
    times = np.unique(np.quantile(training.y, np.linspace(0, 1, 300), method="higher"))
    model = RandomSurvivalForest(_TREES, min_samples_leaf=_LEAF_ROWS, random_state=0)
    model.fit(known, Surv.from_arrays(training.seen, times[times.searchsorted(training.y)]))
    return _quantiles(model.unique_times_, model.predict_survival_function(new, return_array=True))


def _quantiles(times: Floats, surviving: Floats) -> Floats:
    """From curves (rows, times). One that never falls far enough gives infinity."""
    return np.asarray(np.r_[times, np.inf][(surviving[:, :, None] > 1 - TAU).sum(axis=1)])


def _numbers(known: pd.DataFrame, new: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Standardised columns, with flags for categories and the median for a missing cell."""
    both = pd.get_dummies(pd.concat([known, new], ignore_index=True), drop_first=True).astype(float)
    first = both[: len(known)]
    both = ((both.fillna(first.median()) - first.mean()) / first.std()).loc[:, first.std() > 0]
    both.columns = [f"x{place}" for place in range(both.shape[1])]
    return both[: len(known)], both[len(known) :]


MODELS: dict[str, Callable[[Durations, pd.DataFrame], Floats]] = {
    "qgp": qgp,
    "weibull": partial(accelerated_failure_time, "Weibull"),
    "log-normal": partial(accelerated_failure_time, "LogNormal"),
    "log-logistic": partial(accelerated_failure_time, "LogLogistic"),
    "forest": forest,
    "kaplan-meier": kaplan_meier,
}
