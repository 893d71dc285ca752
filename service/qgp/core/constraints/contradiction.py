"""Where the rows say otherwise than the order that a user gave."""

import numpy as np

from qgp.core.data import Dataset, Floats
from qgp.core.fit import HeldOut
from qgp.core.numerics.arrays import TINY
from qgp.core.preprocessing.ordered_columns import OrderedColumns

_LEAST_SCORE = 3.5  # standard errors, since each column has a dozen ramps to try


def contradicted(data: Dataset, ordered: HeldOut, free: HeldOut | None = None) -> tuple[int, ...]:
    """The columns along which held-out outcomes clearly sink in the `ordered` model's distributions.

    Whatever they do in a `free` model's too, as they may among groups or in time, is not the order's doing.
    """
    columns, ranks = OrderedColumns.of(data), _ranks(ordered, data)
    ramps = columns.ramps(columns.cells(data.x[ordered.rows]))
    weight = data.weight[ordered.rows] * (1 if ordered.weight is None else ordered.weight)
    ramps = (ramps - np.average(ramps, axis=0, weights=weight)) * weight[:, None]
    sunk = (0 if free is None else _ranks(free, data)) - ranks
    is_clear = sunk @ ramps > _LEAST_SCORE * np.sqrt((ranks - ranks.mean()) ** 2 @ ramps**2 + TINY)
    return tuple(np.unique(columns.places[columns.ramps.column[is_clear]]).tolist())


def _ranks(scored: HeldOut, data: Dataset) -> Floats:
    """Each y's place in its distribution, from −½ to ½. On a point mass, it is in the middle of that."""
    y, cdf = data.y[scored.rows], scored.distribution.cdf
    return np.asarray((cdf(y) + cdf(np.nextafter(y, -np.inf)) - 1) / 2)
