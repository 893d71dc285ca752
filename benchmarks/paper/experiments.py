"""The methods, and the two ways to score them. Quantiles are scored as given, crossed or not."""

from dataclasses import dataclass

import numpy as np

from benchmarks.datasets import Table
from benchmarks.paper import toys
from benchmarks.paper.rivals import bayesian, linear, qsvm, reduction
from benchmarks.protocol import Train, crossing, losses, on_numbers, ours, splits
from qgp.core.data import Floats
from qgp.core.methods import MAX_EXACT_ROWS

REAL_TABLES = ("antigen", "motorcycle", "bmd", "california")
REAL_TAU = np.array([0.1, 0.5, 0.9])

MODELS: dict[str, Train] = {
    "linear": on_numbers(linear.train),
    "qsvm": on_numbers(qsvm.train),
    "reduction": on_numbers(reduction.train),
    "bayesian": on_numbers(bayesian.train),
    **{method: ours(method) for method in ("qgp", "hqgp", "sparse_qgp", "auto")},
}
_CUBIC = ("qsvm", "qgp", "hqgp")


@dataclass(frozen=True)
class Score:
    """A figure for each τ, and the share of rows whose quantiles cross."""

    by_tau: Floats
    crossing: float


def on_toy(model: str, toy: toys.Toy, seeds: int) -> Score:
    """The absolute error against the true quantiles, averaged over a grid and over draws of the toy."""
    grid, truth = toy.truth()
    draws = map(toy.draw, range(seeds))
    quantiles = np.array([MODELS[model](draw.x, draw.y, toys.TAU)(grid) for draw in draws])
    return Score(np.abs(quantiles - truth).mean(axis=(0, 1)), crossing(np.concatenate(quantiles)))


def on_table(model: str, table: Table) -> Score | None:
    """The pinball loss on the test rows of all folds, or None if the table is too large for the model."""
    if model in _CUBIC and len(table.y) > MAX_EXACT_ROWS:
        return None
    folds = list(splits(table))
    quantiles = np.vstack([MODELS[model](known.x, known.y, REAL_TAU)(test.x) for known, test in folds])
    y = np.concatenate([test.y for _, test in folds])
    return Score(losses(y, quantiles, REAL_TAU), crossing(quantiles))
