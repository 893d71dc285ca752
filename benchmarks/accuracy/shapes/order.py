"""The loss and the time of an ordered model over a free one's, on a held-out third of each table."""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.command import header, row
from benchmarks.suites.entry import packaged
from qgp import QuantileGP, examples
from qgp.core.data import Floats
from qgp.core.fit import TAU
from qgp.core.scoring.scores import pinball_loss

_ROWS = 1500  # at most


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
    # These were held back during design.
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
}


def measured(case: Case, **options: Any) -> list[float]:
    """The loss, and the CPU seconds of the fit and of the answers."""
    table = case.read().dropna(subset=case.target).sample(frac=1, random_state=0)[:_ROWS]
    x, y, cut = table.drop(columns=case.target), table[case.target].to_numpy(), 2 * len(table) // 3
    with warnings.catch_warnings(action="ignore"):
        start = time.process_time()
        model = QuantileGP(**options).fit(x[:cut], y[:cut])
        fitted = time.process_time()
        loss = pinball_loss(y[cut:, None], model.predict(x[cut:], TAU), TAU).mean()
    return [float(loss), fitted - start, time.process_time() - fitted]


def page(names: Sequence[str]) -> Iterator[str]:
    yield header("Table", "Order", "Loss", "Time to fit", "Time to answer")
    for name in names:
        case = CASES[name]
        up, down = case.increasing.split(), case.decreasing.split()
        loss, fit, answer = np.divide(measured(case, increasing=up, decreasing=down), measured(case))
        order = ", ".join([*up, *(f"-{each}" for each in down)])
        yield row(name, order, f"{loss:.3f}", f"{fit:.1f}", f"{answer:.0f}")
