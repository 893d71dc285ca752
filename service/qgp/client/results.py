"""Answers of several arrays, as the client returns them."""

from typing import NamedTuple

from qgp.core.data import Floats


class Summary(NamedTuple):
    """mean, deviation: (rows,). mean_below, mean_above: (rows, levels), the mean on either side of each τ."""

    tau: Floats
    mean: Floats
    deviation: Floats
    mean_below: Floats
    mean_above: Floats


class Explanation(NamedTuple):
    """`base` (levels,) and `contributions` (rows, levels, features) add up to `quantiles` (rows, levels)."""

    features: list[str]
    base: Floats
    contributions: Floats
    quantiles: Floats
