"""The answers. Each class is also its route's reply, and its docstring that reply's description.

Arrays have one entry for each row of the request, in its order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from qgp.core.data import Floats
from qgp.tables.notices import Notice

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
    """`samples` has a list of draws per row."""

    samples: Matrix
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
