"""The five answers. Arrays have one entry for each row of the request, in its order."""

from dataclasses import dataclass
from typing import Any

from qgp.core.data import Floats
from qgp.tables.notices import Notice


@dataclass(frozen=True)
class Quantiles:
    """tau: (k,), as asked. quantiles: (rows, k)."""

    tau: Floats
    quantiles: Floats
    warnings: list[Notice]


@dataclass(frozen=True)
class Intervals:
    """The central interval that holds y with probability `level`, and the median."""

    level: float
    lower: Floats
    median: Floats
    upper: Floats
    warnings: list[Notice]


@dataclass(frozen=True)
class Cdf:
    """P(Y ≤ y | x)."""

    cdf: Floats
    warnings: list[Notice]


@dataclass(frozen=True)
class Samples:
    """samples: (rows, count)."""

    samples: Floats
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
    groups: list[dict[str, Any]] | None
    warnings: list[Notice]
