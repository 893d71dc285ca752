"""The loss and the time of an ordered model over a free one's, on a held-out third of each table."""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import pandas as pd

from benchmarks.command import header, row
from benchmarks.suites.entry import packaged
from qgp import QuantileGP, examples
from qgp.core.data import Floats
from qgp.core.fit import TAU
from qgp.core.scoring.scores import pinball_loss

_ROWS = 1500  # at most
_TREES = 300
_LIGHTGBM = {
    "learning_rate": 0.05,
    "num_leaves": 15,
    "min_data_in_leaf": 10,
    "monotone_constraints_method": "advanced",
    "num_threads": 1,
    "verbose": -1,
}


class Case(NamedTuple):
    read: Callable[[], pd.DataFrame]
    target: str
    increasing: str
    decreasing: str = ""


def _bundled(name: str) -> Callable[[], pd.DataFrame]:
    return lambda: pd.read_csv(examples.path(name))


def _simulated(mean: Callable[[Floats, Floats, Floats], Floats], noise: float) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    a, b, c = rng.random((3, _ROWS))
    return pd.DataFrame({"a": a, "b": b, "c": c, "y": rng.normal(mean(a, b, c), noise)})


CASES = {
    "growth": Case(_bundled("growth"), "height", "age"),
    "houses": Case(_bundled("houses"), "price", "living_area"),
    "houses_4": Case(_bundled("houses"), "price", "living_area land_value lot_size bathrooms"),
    "concrete": Case(partial(packaged, "modeldata::concrete"), "compressive_strength", "cement age", "water"),
    "step": Case(partial(_simulated, lambda a, b, _: 3 * (a > 0.37) + b, 0.1), "y", "a"),
    "product": Case(partial(_simulated, lambda a, b, c: 6 * a * b * c, 0.2), "y", "a b c"),
    "moving_step": Case(partial(_simulated, lambda a, b, c: 3 * (a > 0.3 + 0.4 * c) + b, 0.2), "y", "a b"),
    "credit": Case(partial(packaged, "ISLR::Credit"), "Balance", "Limit", "Income"),
    "computers": Case(partial(packaged, "Ecdat::Computers"), "price", "speed hd ram screen"),
    "antigen": Case(_bundled("antigen"), "lpsa", "lcavol lweight"),
    "engel": Case(partial(packaged, "quantreg::engel"), "foodexp", "income"),
    "sacramento": Case(partial(packaged, "modeldata::Sacramento"), "price", "sqft baths"),
    "cars": Case(partial(packaged, "ggplot2::mpg"), "hwy", "cty", "displ"),
    "penguins": Case(
        partial(packaged, "modeldata::penguins"), "body_mass_g", "flipper_length_mm bill_length_mm"
    ),
    "wages": Case(partial(packaged, "carData::SLID"), "wages", "education"),
    "schools": Case(partial(packaged, "AER::CASchools"), "read", "math income", "lunch english"),
    "quakes": Case(partial(packaged, "datasets::quakes"), "stations", "mag"),
    "visits": Case(partial(packaged, "AER::NMES1988"), "visits", "chronic hospital"),
    # These were held back during design.
    "autos": Case(partial(packaged, "ISLR::Auto"), "mpg", "year", "weight horsepower"),
    "boston": Case(partial(packaged, "MASS::Boston"), "medv", "rm", "lstat"),
    "ames": Case(partial(packaged, "modeldata::ames"), "Sale_Price", "Gr_Liv_Area Year_Built Lot_Area"),
    "seats": Case(partial(packaged, "ISLR::Carseats"), "Sales", "CompPrice Advertising", "Price"),
    "windsor": Case(partial(packaged, "AER::HousePrices"), "price", "lotsize bathrooms stories"),
    "colleges": Case(partial(packaged, "ISLR::College"), "Accept", "Apps Enroll"),
    "hitters": Case(partial(packaged, "ISLR::Hitters"), "Salary", "Hits CHits"),
    "ozone": Case(partial(packaged, "datasets::airquality"), "Ozone", "Temp Solar.R", "Wind"),
    "stones": Case(partial(packaged, "Ecdat::Diamond"), "price", "carat"),
    "doctors": Case(partial(packaged, "AER::DoctorVisits"), "visits", "illness reduced"),
    "used_cars": Case(partial(packaged, "modeldata::car_prices"), "Price", "", "Mileage"),
}


def _split(case: Case) -> tuple[pd.DataFrame, Floats, int]:
    """Shuffled rows, of which the first so many are for training."""
    table = case.read().dropna(subset=case.target).sample(frac=1, random_state=0)[:_ROWS]
    return table.drop(columns=case.target), table[case.target].to_numpy(), 2 * len(table) // 3


def lightgbm_cost(case: Case) -> float:
    """The absolute error of its mean under the order, over that with none."""
    x, y, cut = _split(case)
    x = pd.get_dummies(x, dtype=float)
    signs = x.columns.isin(case.increasing.split()).astype(int) - x.columns.isin(case.decreasing.split())

    def error(constraints: list[int]) -> float:
        rows = lightgbm.Dataset(x[:cut].to_numpy(), y[:cut])
        model = lightgbm.train(_LIGHTGBM | {"monotone_constraints": constraints}, rows, _TREES)
        return float(np.abs(model.predict(x[cut:].to_numpy()) - y[cut:]).mean())

    return error(signs.tolist()) / error([0] * len(signs))


def measured(case: Case, **options: Any) -> list[float]:
    """The loss, and the CPU seconds of the fit and of one row's answer."""
    x, y, cut = _split(case)
    with warnings.catch_warnings(action="ignore"):
        start = time.process_time()
        model = QuantileGP(**options).fit(x[:cut], y[:cut])
        fitted = time.process_time()
        loss = pinball_loss(y[cut:, None], model.predict(x[cut:], TAU), TAU).mean()
    return [float(loss), fitted - start, (time.process_time() - fitted) / len(y[cut:])]


def page(names: Sequence[str]) -> Iterator[str]:
    yield header(
        "Table", "Order", "Loss", "LightGBM's", "Added to the fit, s", "Time to answer", "ms for a row"
    )
    for name in names:
        case = CASES[name]
        up, down = case.increasing.split(), case.decreasing.split()
        ordered, free = measured(case, increasing=up, decreasing=down), measured(case)
        loss, _, slower = np.divide(ordered, free)
        order = ", ".join([*up, *(f"-{each}" for each in down)])
        times = f"{ordered[1] - free[1]:.1f}", f"{slower:.0f}", f"{1000 * ordered[2]:.1f}"
        yield row(name, order, f"{loss:.3f}", f"{lightgbm_cost(case):.2f}", *times)
