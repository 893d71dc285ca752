"""Answers of several arrays, as the client and the estimator return them."""

from typing import Any, NamedTuple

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


class Forecast(NamedTuple):
    """Each series' next moments and planned features, as a dict of columns, and their quantiles."""

    x: dict[str, list[Any]]
    quantiles: Floats


class Backtest(NamedTuple):
    """The held-out rows behind the diagnostics, as a dict of columns, with their y and their quantiles.

    moment, origin: with a time, each row's, and the last that its forecast knew.
    seen: with censored rows, false at those.
    """

    x: dict[str, list[Any]]
    y: Floats
    tau: Floats
    quantiles: Floats
    moment: list[Any] | None
    origin: list[Any] | None
    seen: list[bool] | None


class Totals(NamedTuple):
    """The values of `by`, or [None], and for each the quantiles of the sum of its rows' y."""

    keys: list[Any]
    quantiles: Floats


class Intervals(NamedTuple):
    """Three arrays (n,)."""

    lower: Floats
    median: Floats
    upper: Floats
