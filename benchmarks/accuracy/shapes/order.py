"""The loss and the time of an ordered model over a free one's, on a held-out third of each table."""

import time
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.command import header, row
from qgp import QuantileGP, examples
from qgp.core.fit import TAU
from qgp.core.scoring.scores import pinball_loss

# Each has a bundled table, its target, and its increasing columns.
CASES = {
    "growth": ("growth", "height", ["age"]),
    "antigen": ("antigen", "lpsa", ["lcavol", "lweight"]),
    "houses": ("houses", "price", ["living_area"]),
    "houses_2": ("houses", "price", ["living_area", "land_value"]),
    "houses_4": ("houses", "price", ["living_area", "land_value", "lot_size", "bathrooms"]),
}


def measured(name: str, target: str, **options: Any) -> list[float]:
    """The loss, and the CPU seconds of the fit and of the answers."""
    table = pd.read_csv(examples.path(name)).sample(frac=1, random_state=0)
    x, y, cut = table.drop(columns=target), table[target].to_numpy(), 2 * len(table) // 3
    with warnings.catch_warnings(action="ignore"):
        start = time.process_time()
        model = QuantileGP(**options).fit(x[:cut], y[:cut])
        fitted = time.process_time()
        loss = pinball_loss(y[cut:, None], model.predict(x[cut:], TAU), TAU).mean()
    return [float(loss), fitted - start, time.process_time() - fitted]


def page(cases: Sequence[str]) -> Iterator[str]:
    yield header("Table", "Increasing", "Loss", "Time to fit", "Time to answer")
    for name, target, columns in (CASES[each] for each in cases):
        loss, fit, answer = np.divide(measured(name, target, increasing=columns), measured(name, target))
        yield row(name, ", ".join(columns), f"{loss:.3f}", f"{fit:.1f}", f"{answer:.0f}")
