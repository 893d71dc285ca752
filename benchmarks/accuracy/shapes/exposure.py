"""`exposure` beside a Poisson or a Tweedie GLM with an offset, on a held-out third of each table."""

import time
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance

from benchmarks.command import header, row
from qgp import QuantileGP
from qgp.core.data import Floats
from qgp.core.scoring.scores import pinball_loss

TAU = np.array([0.1, 0.5, 0.9, 0.95, 0.99])
_DRAWS = 1000  # from a Tweedie distribution, whose quantiles have no closed form


class Policies(NamedTuple):
    """x has the column `exposure`. power: the Tweedie power, which is 1 for counts."""

    x: pd.DataFrame
    y: Floats
    power: float


def motor(power: float, folder: Path) -> Policies:
    """Motor policies (de Jong and Heller, 2008; `insuranceData::dataCar`): their cost, or its sign."""
    table = pd.read_csv(folder / "policies.csv").sample(frac=1, random_state=0)
    cost = table.pop("cost").to_numpy()
    return Policies(table, np.sign(cost) if power == 1 else cost, power)


def simulated(power: float, rows: int) -> Policies:
    """A few claims for each policy, at a rate with a bend and an interaction."""
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.random((rows, 3)), columns=["a", "b", "c"]).assign(
        exposure=rng.uniform(0.1, 3, rows)
    )
    claims = rng.poisson(x.exposure * np.exp(np.sin(5 * x.a) + 1.5 * x.b * x.c))
    return Policies(x, claims * 1.0 if power == 1 else rng.gamma(2 * claims, 100 * np.exp(x.c)), power)


POWERS = {"claims": 1.0, "cost": 1.5}


def glm(known: Policies, x: pd.DataFrame) -> tuple[Floats, Floats]:
    """Means and quantiles. The rate under weights of exposure^(2 − power) is the model with an offset."""
    design = pd.get_dummies(pd.concat([known.x, x]).drop(columns="exposure"), dtype=float).to_numpy()
    design, power, exposure = stats.zscore(design), known.power, known.x.exposure.to_numpy()
    old, new = np.split(design, [len(known.y)])
    model = TweedieRegressor(power=power, alpha=1e-3, solver="newton-cholesky")
    model.fit(old, known.y / exposure, exposure ** (2 - power))
    mean, fitted = model.predict(new) * x.exposure.to_numpy(), model.predict(old) * exposure
    if power == 1:
        return mean, stats.poisson.ppf(TAU, mean[:, None])
    dispersion, rng = np.mean((known.y - fitted) ** 2 / fitted**power), np.random.default_rng(0)
    events = rng.poisson(mean ** (2 - power) / (dispersion * (2 - power)), (_DRAWS, len(mean)))
    draws = rng.gamma(events * (2 - power) / (power - 1), dispersion * (power - 1) * mean ** (power - 1))
    return mean, np.quantile(draws, TAU, axis=0).T


def ours(known: Policies, x: pd.DataFrame, **options: Any) -> tuple[Floats, Floats]:
    with warnings.catch_warnings(action="ignore"):
        model = QuantileGP(**options).fit(known.x, known.y)
        return model.summary(x, 0.5).mean, model.predict(x, TAU)


MODELS = {
    "exposure": lambda known, x: ours(known, x, exposure="exposure"),
    "glm": glm,
    "plain": ours,
}


def page(folder: Path | None, models: Sequence[str]) -> Iterator[str]:
    yield header("Table", "Model", "Deviance", "Pinball loss", "Predicted over real total", "CPU seconds")
    tables = {f"simulated {name}": simulated(power, 3000) for name, power in POWERS.items()}
    if folder:
        tables |= {f"motor {name}": motor(power, folder) for name, power in POWERS.items()}
    for name, (x, y, power) in tables.items():
        cut = 2 * len(y) // 3
        for model in models:
            start = time.process_time()
            mean, quantiles = MODELS[model](Policies(x[:cut], y[:cut], power), x[cut:])
            deviance = mean_tweedie_deviance(y[cut:], np.maximum(mean, 1e-9), power=power)
            loss, total = pinball_loss(y[cut:, None], quantiles, TAU).mean(), mean.sum() / y[cut:].sum()
            seconds = time.process_time() - start
            yield row(name, model, f"{deviance:.4g}", f"{loss:.4g}", f"{total:.2f}", f"{seconds:.1f}")
