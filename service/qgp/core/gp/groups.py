"""The part of a kernel that is zero between groups. To a GP for new groups, it is correlated noise."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.distributions.copula import low_rank
from qgp.core.gp.kernels import Kernel
from qgp.core.gp.observations import Observations
from qgp.core.numerics.arrays import blocks
from qgp.core.numerics.linalg import squared_distances

_CHUNK = 128  # rows of a group that are whitened together, at a cost of their cube
_BATCH_ROWS = 1024
_LANDMARKS = 24  # enough for a level and a smooth curve


class Whitened(NamedTuple):
    """Chunks of equally many `rows` (b, s), each of one group, and L⁻¹ (b, s, s) for each chunk's noise."""

    rows: Ints
    inverse_factor: Floats


def members_of(groups: Ints) -> list[Ints]:
    """The rows of each group."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)


def by_size(groups: Ints) -> Iterator[Ints]:
    """The rows (b, s) of all the groups that have s rows, for each s. Such groups can be solved at once."""
    members = members_of(groups)
    for size in np.unique([len(rows) for rows in members]):
        yield np.array([rows for rows in members if len(rows) == size])


def within_group(kernel: Kernel, a: Floats, b: Floats) -> Floats:
    """The covariances (..., n, m) that encoded rows a (..., n, d) and b (..., m, d) of one group add."""
    parts = [
        term.covariance(squared_distances(a * term.inverse_lengths, b * term.inverse_lengths))
        for term in kernel.group_terms
    ]
    return np.asarray(np.sum(parts, axis=0))


def group_factor(kernel: Kernel, x: Floats) -> Floats:
    """A factor (n, k) of `within_group` for one group's rows."""
    return low_rank(lambda points: partial(within_group, kernel, b=points), x, _LANDMARKS)


def whitened_chunks(kernel: Kernel, data: Observations, rows: Ints) -> Iterator[Whitened]:
    """These `rows`, in batches that can be whitened at once.

    A large group is cut into c chunks that count as independent, each with c times the group's own
    variance. Their average then says as much of the other groups as the group really does.
    """
    assert data.groups is not None
    rows = rows[np.argsort(data.groups[rows], kind="stable")]
    _, first, group, size = np.unique(data.groups[rows], True, True, True)
    place = np.arange(len(rows)) - first[group]
    starts = np.flatnonzero(place % _CHUNK == 0)
    lengths = np.diff(starts, append=len(rows))
    shares = lengths / size[group[starts]]
    for length in np.unique(lengths):
        alike = np.flatnonzero(lengths == length)
        for batch in blocks(len(alike), _BATCH_ROWS // length):
            chunks = rows[starts[alike[batch], None] + np.arange(length)]
            covariance = (
                within_group(kernel, data.x[chunks], data.x[chunks])
                * data.group_scales(chunks)
                / shares[alike[batch], None, None]
            )
            np.einsum("bii->bi", covariance)[...] += kernel.noise * data.noise[chunks] + kernel.jitter
            yield Whitened(chunks, np.linalg.inv(np.linalg.cholesky(covariance)))
