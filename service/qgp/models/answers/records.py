"""The answers. Each class is also its route's reply, and its docstring that reply's description.

Unless they say otherwise, arrays have one entry for each row of the request, in its order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from qgp.core.data import Floats
from qgp.tables.notices import Notice
from qgp.tables.table import Cell

# Arrays, each with its type in JSON.
Vector = Annotated[Floats, list[float]]
# The same with an entry for each row, which is NaN, or null, for a bad row that `on_error` let pass,
# and for a duration that never ends.
RowVector = Annotated[Floats, list[float | None]]
RowMatrix = Annotated[Floats, list[list[float | None]]]
RowMatrices = Annotated[Floats, list[list[list[float | None]]]]


@dataclass(frozen=True)
class Quantiles:
    """`quantiles` has a list per row, in the order of `tau`."""

    tau: Vector
    quantiles: RowMatrix
    warnings: list[Notice]


@dataclass(frozen=True)
class Intervals:
    """Each row's central interval, which holds y with probability `level`, and its median."""

    level: float
    lower: RowVector
    median: RowVector
    upper: RowVector
    warnings: list[Notice]


@dataclass(frozen=True)
class Cdf:
    """P(Y ≤ y given x), for each row."""

    cdf: RowVector
    warnings: list[Notice]


@dataclass(frozen=True)
class Samples:
    """`samples` has a list of draws per row. With `joint`, place k of every list is one draw of all rows."""

    samples: RowMatrix
    warnings: list[Notice]


@dataclass(frozen=True)
class Summary:
    """Each row's mean and standard deviation.

    mean_below, mean_above: a list per row, in the order of `tau`: the mean of the quantile function below
        and above τ, or expected shortfall.
    """

    tau: Vector
    mean: RowVector
    deviation: RowVector
    mean_below: RowMatrix
    mean_above: RowMatrix
    warnings: list[Notice]


@dataclass(frozen=True)
class Explanation:
    """Shapley values: `base[τ]` and `contributions[row][τ][feature]` add up to `quantiles[row][τ]`.

    base: the mean of that quantile over a sample of the training rows.
    """

    tau: Vector
    features: list[str]
    base: Vector
    contributions: RowMatrices
    quantiles: RowMatrix
    warnings: list[Notice]


@dataclass(frozen=True)
class Forecast:
    """`x` has each series' next moments and planned features, as columns; `quantiles`, a list per row."""

    x: dict[str, list[Cell]]
    tau: Vector
    quantiles: RowMatrix
    warnings: list[Notice]


@dataclass(frozen=True)
class Totals:
    """`quantiles` has a list per key: those of the sum of its rows' y.

    keys: the values of `by` as text, or lists of them for several columns. Without `by`, one null.
    """

    keys: list[str | list[str | None] | None]
    tau: Vector
    quantiles: RowMatrix
    warnings: list[Notice]


@dataclass(frozen=True)
class Evaluation:
    """Means over the rows that have a y: losses in y's units, and the share of rows with y ≤ q.

    groups: with `by`, the same for each of its values, as {"value", "rows", "pinball", "coverage", "crps"}.
    follow_up, highest_tau: with censored rows, the y at which losses are cut off, and the highest level at
        which coverage is checked.
    difference: from another model; see `qgp.models.comparison`.
    """

    rows: int
    tau: list[float]
    pinball: list[float]
    coverage: list[float]
    crps: float
    groups: Sequence[dict[str, Any]] | None
    warnings: list[Notice]
    follow_up: float | None = None
    highest_tau: float | None = None
    difference: dict[str, Any] | None = None
