"""Parting rows into patches of neighbours, which tuning may treat as independent.

Most of what rows say of a kernel lies in the near pairs, and a patch keeps those together.
"""

from math import ceil

import numpy as np

from qgp.core.config import TuningRows
from qgp.core.data import Floats, Ints
from qgp.core.gp.observations import Observations
from qgp.core.numerics.arrays import quantised

_COLUMNS = 100  # a cut takes the cube of their number, and in more than these no row is near another
_LEAST_GROUPS = 50  # in a patch, which must compare groups to learn what they share


def patches(data: Observations, rows: TuningRows, scale: Floats | float = 1.0) -> list[Observations]:
    """The first rows, in the fewest equal patches. Distances are those of x times `scale` (d,)."""
    if data.groups is not None:
        return _of_whole_groups(data[: rows.grouped], rows.per_patch)
    data = data[: rows.total]
    z = data.x * scale
    widest = np.argsort(-quantised(z.std(axis=0), bits=20), kind="stable")[:_COLUMNS]
    parts = _split(z[:, widest], np.arange(len(data)), ceil(len(data) / rows.per_patch))
    return [data[part] for part in parts]


def _of_whole_groups(data: Observations, per_patch: int) -> list[Observations]:
    assert data.groups is not None
    distinct, group = np.unique(data.groups, return_inverse=True)
    count = max(min(ceil(len(data) / per_patch), len(distinct) // _LEAST_GROUPS), 1)
    return [data[np.flatnonzero(group % count == patch)] for patch in range(count)]


def _split(z: Floats, rows: Ints, count: int) -> list[Ints]:
    """Cut across the longest axis, again and again. Rows that tie on it are parted by their order."""
    if count == 1:
        return [rows]
    centred = z[rows] - z[rows].mean(axis=0)
    axis = np.linalg.eigh(centred.T @ centred)[1][:, -1]
    order = rows[np.argsort(quantised(centred @ axis), kind="stable")]
    below = count // 2
    cut = len(rows) * below // count
    return _split(z, order[:cut], below) + _split(z, order[cut:], count - below)
