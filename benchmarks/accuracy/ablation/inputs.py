"""Simulated tables, each of the kind that some mechanism was written for."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from benchmarks.accuracy.ablation.cases import Case
from benchmarks.datasets import Table
from qgp.core.data import Floats

Simulate = Callable[[np.random.Generator, int], tuple[Any, Floats]]
"""Gives that many rows of x, in any form that makes a data frame, and of y."""

INPUTS: dict[str, Case] = {}
_TEST_ROWS = 2000
_SEEDS = 2


def _input(rows: int, scale: Callable[[Floats], Floats] = np.asarray) -> Callable[[Simulate], Simulate]:
    def register(simulate: Simulate) -> Simulate:
        INPUTS[simulate.__name__.replace("_", " ")] = Case(partial(_splits, simulate, rows), scale)
        return simulate

    return register


def _splits(simulate: Simulate, rows: int) -> Iterator[tuple[Table, Table]]:
    for seed in range(_SEEDS):
        x, y = simulate(np.random.default_rng(seed), rows + _TEST_ROWS)
        table, is_known = Table("", pd.DataFrame(x).rename(columns=str), y), np.arange(len(y)) < rows
        yield table.take(is_known), table.take(~is_known)


def _wave(rng: np.random.Generator, rows: int) -> tuple[Floats, Floats]:
    x = rng.uniform(-1, 1, (rows, 3))
    return x, np.sin(3 * x[:, 0]) + x[:, 1]


def _names(codes: Any) -> pd.DataFrame:
    return pd.DataFrame(codes).map("level {}".format)


@_input(600)
def varying_noise(rng: np.random.Generator, rows: int) -> tuple[Any, Floats]:
    x, mean = _wave(rng, rows)
    return x, mean + 0.3 * np.exp(2 * x[:, 2]) * rng.normal(size=rows)


@_input(2000)
def varying_skew(rng: np.random.Generator, rows: int) -> tuple[Any, Floats]:
    x, mean = _wave(rng, rows)
    return x, mean + np.tanh(4 * x[:, 2]) * (rng.exponential(size=rows) - 1) + 0.3 * rng.normal(size=rows)


@_input(600)
def three_grades(rng: np.random.Generator, rows: int) -> tuple[Any, Floats]:
    x, mean = _wave(rng, rows)
    return x, np.searchsorted([0.5, 1.5], mean + 0.4 * rng.normal(size=rows)).astype(float)


@_input(600)
def typos(rng: np.random.Generator, rows: int) -> tuple[Any, Floats]:
    """In 2% of the training rows. Among the test rows, their own loss would hide what they did to the fit."""
    x, mean = _wave(rng, rows)
    return x, mean + 0.1 * rng.normal(size=rows) + 8 * (np.arange(rows) < 12)


@_input(600)
def two_humps(rng: np.random.Generator, rows: int) -> tuple[Any, Floats]:
    x = rng.uniform(-1, 1, (rows, 2))
    return x, np.where(rng.random(rows) < special.expit(3 * x[:, 0]), 2, -2) + 0.3 * rng.normal(size=rows)


@_input(600)
def often_zero(rng: np.random.Generator, rows: int) -> tuple[Any, Floats]:
    x = rng.uniform(-1, 1, (rows, 3))
    return x, (rng.random(rows) > special.expit(3 * x[:, 0])) * np.exp(x[:, 1] + 0.7 * rng.normal(size=rows))


@_input(600)
def counts(rng: np.random.Generator, rows: int) -> tuple[Any, Floats]:
    x, mean = _wave(rng, rows)
    return x, rng.poisson(np.exp(mean)).astype(float)


@_input(300, scale=lambda y: np.log(np.maximum(y, 0.01)))
def many_decades(rng: np.random.Generator, rows: int) -> tuple[Any, Floats]:
    x = rng.random(rows)
    return x, 10 ** (6 * x + 0.2 * rng.normal(size=rows))


@_input(400)
def skewed_columns(rng: np.random.Generator, rows: int) -> tuple[Any, Floats]:
    z = rng.normal(size=(rows, 3))
    return np.exp(2 * z), z[:, 0] * z[:, 1] + z[:, 2] + 0.3 * rng.normal(size=rows)


@_input(700)
def hourly_pattern(rng: np.random.Generator, rows: int) -> tuple[Any, Floats]:
    index = rng.permutation(rows)
    return index + 0.5, 3 * rng.normal(size=24)[index % 24] + rng.normal(size=rows)


@_input(1000)
def pay_days(rng: np.random.Generator, rows: int) -> tuple[Any, Floats]:
    days = (np.datetime64("2015-01-01") + rng.permutation(rows)).astype(str)
    return {"day": days}, 20 * np.char.endswith(days, "-01") + rng.normal(size=rows)


@_input(150)
def spectrum(rng: np.random.Generator, rows: int) -> tuple[Any, Floats]:
    channel, (level, slope, peak) = np.linspace(-1, 1, 60), rng.normal(size=(3, rows, 1))
    x = level + 0.3 * slope * channel + 0.01 * peak * np.exp(-20 * channel**2)
    return x + 1e-4 * rng.normal(size=x.shape), 10 * peak[:, 0] + rng.normal(size=rows)


@_input(600)
def trips(rng: np.random.Generator, rows: int) -> tuple[Any, Floats]:
    start, length = rng.uniform(10, 30, rows), rng.uniform(-0.1, 0.1, rows)
    return np.c_[start, start + length], 100 * np.abs(length) + rng.normal(size=rows)


@_input(1500)
def many_levels(rng: np.random.Generator, rows: int) -> tuple[Any, Floats]:
    level = rng.integers(700, size=rows)
    return _names(level), rng.normal(size=700)[level] + 0.5 * rng.normal(size=rows)


@_input(200)
def many_columns(rng: np.random.Generator, rows: int) -> tuple[Any, Floats]:
    x = rng.normal(size=(rows, 60))
    return x, x[:, 0] + np.abs(x[:, 1]) + rng.normal(size=rows)


@_input(600)
def number_as_code(rng: np.random.Generator, rows: int) -> tuple[Any, Floats]:
    code, other = rng.integers(80, size=rows), rng.normal(size=rows)
    return np.c_[code, other], rng.normal(size=80)[code] + other + 0.2 * rng.normal(size=rows)


@_input(400)
def price_list(rng: np.random.Generator, rows: int) -> tuple[Any, Floats]:
    item = rng.integers(100, size=rows)
    return rng.random((100, 2))[item], rng.normal(size=100)[item]


@_input(300)
def smooth_surface(rng: np.random.Generator, rows: int) -> tuple[Any, Floats]:
    x, waves = rng.normal(size=(rows, 4)), rng.normal(size=(4, 300)) / 3
    y = np.cos(x @ waves + rng.uniform(0, 7, 300)) @ rng.normal(size=300) / 150**0.5
    return x, y + 0.01 * rng.normal(size=rows)


@_input(500)
def pairs_of_columns(rng: np.random.Generator, rows: int) -> tuple[Any, Floats]:
    x, tables = rng.integers(5, size=(rows, 6)), rng.normal(size=(3, 5, 5))
    y = 2 * x[:, 0] + sum(table[x[:, 2 * k], x[:, 2 * k + 1]] for k, table in enumerate(tables))
    return x, y + 0.05 * rng.normal(size=rows)


@_input(700)
def slanted_ridges(rng: np.random.Generator, rows: int) -> tuple[Any, Floats]:
    a, b, c, d, e = x = rng.normal(size=(5, rows))
    return x.T, np.sin(a + b - c) + np.tanh(a - d + e) + 0.1 * rng.normal(size=rows)


@_input(1000)
def sharp_rules(rng: np.random.Generator, rows: int) -> tuple[Any, Floats]:
    a, b, c, d, _ = x = rng.random((5, rows))
    return x.T, 10 * (a > 0.5) * (b > 0.3) + 6 * (c > 0.7) * (a < 0.8) - 4 * (d > b) + rng.normal(size=rows)


@_input(3000)
def fine_detail(rng: np.random.Generator, rows: int) -> tuple[Any, Floats]:
    a, b, c = x = rng.uniform(-1, 1, (3, rows))
    mean = 2 * np.sin(7 * a + 3 * c) * np.sin(6 * b) + np.sin(9 * a * c - 8 * b)
    return x.T, mean + 0.2 * rng.normal(size=rows)
