"""The peers for rows split at random, as a careful user would run them, on one thread.

A booster finds its number of trees by stopping early on 15% of the training rows, and is then
refitted on all of them. Both fits count towards its time.
"""

from collections.abc import Callable
from functools import partial

import lightgbm
import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from gpboost import GPModel
from quantile_forest import RandomForestQuantileRegressor

from benchmarks.protocol import Predict, on_numbers, standardising_y
from qgp.core.data import Bools, Floats
from qgp.core.distributions import Gaussian

GPBOOST_STEPS = 40
VALIDATION_SHARE = 0.15
_PATIENCE = 50


def _validation_rows(count: int) -> Bools:
    return np.random.RandomState(1).permutation(count) < VALIDATION_SHARE * count


def _text_columns(x: pd.DataFrame) -> list[str]:
    return list(x.select_dtypes(exclude="number"))


def _as_categories(x: pd.DataFrame) -> pd.DataFrame:
    """Both boosters match a category of new rows to training by its value, not by its code."""
    return x.assign(
        **{name: x[name].fillna("missing").astype(str).astype("category") for name in _text_columns(x)}
    )


def boost(x: pd.DataFrame, y: Floats, tau: Floats, held: Bools) -> tuple[Predict, Predict]:
    """LightGBM with a booster per τ: as stopped early on the `held` rows, and as refitted on all."""
    x = _as_categories(x)
    trials, refitted = [], []
    for level in tau:
        options = {
            "objective": "quantile",
            "alpha": level,
            "learning_rate": 0.05,
            "min_data_in_leaf": 20 if len(y) > 500 else 8,
            "num_threads": 1,
            "verbose": -1,
        }
        rest, validation = (lightgbm.Dataset(x[rows], y[rows]) for rows in (~held, held))
        stop = lightgbm.early_stopping(_PATIENCE, verbose=False)
        trials.append(lightgbm.train(options, rest, 2000, [validation], callbacks=[stop]))
        refitted.append(lightgbm.train(options, lightgbm.Dataset(x, y), max(trials[-1].best_iteration, 1)))
    return partial(_predict, trials), partial(_predict, refitted)


def _predict(boosters: list[lightgbm.Booster], new: pd.DataFrame) -> Floats:
    new = _as_categories(new)
    return np.column_stack([np.asarray(one.predict(new, num_threads=1)) for one in boosters])


@standardising_y
def light_gbm(x: pd.DataFrame, y: Floats, tau: Floats) -> Predict:
    return boost(x, y, tau, _validation_rows(len(y)))[1]


@standardising_y
def catboost(x: pd.DataFrame, y: Floats, tau: Floats) -> Predict:
    """One booster for all τ."""
    x, held = _as_categories(x), _validation_rows(len(y))
    options = {
        "loss_function": f"MultiQuantile:alpha={','.join(map(str, tau))}",
        "learning_rate": 0.06 if len(y) < 5000 else 0.12,
        "cat_features": _text_columns(x),
        "one_hot_max_size": 32,
        "thread_count": 1,
        "verbose": 0,
        "allow_writing_files": False,
    }
    trial = CatBoostRegressor(iterations=1500, early_stopping_rounds=_PATIENCE, **options)
    trees = trial.fit(x[~held], y[~held], eval_set=(x[held], y[held])).best_iteration_ + 1
    booster = CatBoostRegressor(iterations=trees, **options).fit(x, y)
    return lambda new: np.asarray(booster.predict(_as_categories(new), thread_count=1))


@on_numbers
def forest(x: Floats, y: Floats, tau: Floats) -> Callable[[Floats], Floats]:
    """Meinshausen's quantile regression forest."""
    model = RandomForestQuantileRegressor(100, min_samples_leaf=5, max_samples_leaf=None, random_state=0)
    model.fit(x, y)
    return lambda new: np.asarray(model.predict(new, quantiles=tau.tolist(), weighted_leaves=True))


@on_numbers
def gpboost(x: Floats, y: Floats, tau: Floats) -> Callable[[Floats], Floats]:
    """Its Gaussian process, with no trees: Matérn 3/2, a length per feature, Vecchia's approximation."""
    process = GPModel(
        gp_coords=x, cov_function="matern_ard", cov_fct_shape=1.5, gp_approx="vecchia", num_parallel_threads=1
    )
    process.fit(y=y, params={"maxit": GPBOOST_STEPS})

    def predict(new: Floats) -> Floats:
        answer = process.predict(gp_coords_pred=new, predict_var=True)
        return Gaussian(answer["mu"], np.sqrt(answer["var"])).quantiles(tau)

    return predict
