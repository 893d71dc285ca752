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
Matrix = Annotated[Floats, list[list[float]]]


@dataclass(frozen=True)
class Quantiles:
    """`quantiles` has a list per row, in the order of `tau`."""

    tau: Vector
    quantiles: Matrix
    warnings: list[Notice]


@dataclass(frozen=True)
class Intervals:
    """Each row's central interval, which holds y with probability `level`, and its median."""

    level: float
    lower: Vector
    median: Vector
    upper: Vector
    warnings: list[Notice]


@dataclass(frozen=True)
class Cdf:
    """P(Y ≤ y given x), for each row."""

    cdf: Vector
    warnings: list[Notice]


@dataclass(frozen=True)
class Samples:
    """`samples` has a list of draws per row. With `joint`, place k of every list is one draw of all rows."""

    samples: Matrix
    warnings: list[Notice]


@dataclass(frozen=True)
class Forecast:
    """`x` has each series' next moments, as columns. `quantiles` has a list per row of `x`."""

    x: dict[str, list[Cell]]
    tau: Vector
    quantiles: Matrix
    warnings: list[Notice]


@dataclass(frozen=True)
class Totals:
    """`quantiles` has a list per key: those of the sum of its rows' y.

    keys: the values of `by` as text, or lists of them for several columns. Without `by`, one null.
    """

    keys: list[str | list[str | None] | None]
    tau: Vector
    quantiles: Matrix
    warnings: list[Notice]


@dataclass(frozen=True)
class Evaluation:
    """Means over the rows that have a y: losses in y's units, and the share of rows with y ≤ q.

    groups: with `by`, the same for each of its values, as {"value", "rows", "pinball", "coverage", "crps"}.
    """

    rows: int
    tau: list[float]
    pinball: list[float]
    coverage: list[float]
    crps: float
    groups: Sequence[dict[str, Any]] | None
    warnings: list[Notice]
