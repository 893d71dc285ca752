"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), all grown together, a level at a time."""

import numpy as np

from qgp.core.data import Bools, Floats
from qgp.core.learners.forest.trees import Trees
from qgp.core.numerics.arrays import TINY

_MOST_LEVELS = 14
_TRIES = 8  # random cuts, of which a node takes the best


def grow(x: Floats, targets: Floats, bags: Bools, leaf_rows: int, rng: np.random.Generator) -> Trees:
    """A tree on each of the `bags` (trees, n) of rows. Cuts lower the squared error of `targets` (k, n)."""
    cells = np.ascontiguousarray(x, np.float32).ravel()
    node, row = np.nonzero(bags)
    most = len(bags) + 2 * len(row) // leaf_rows
    column, left = np.zeros(most, np.int32), np.arange(most, dtype=np.int32)
    threshold, made = np.full(most, np.inf, np.float32), len(bags)
    for _ in range(_MOST_LEVELS):
        is_open = np.bincount(node, minlength=most)[node] >= 2 * leaf_rows
        order = np.flatnonzero(is_open)[np.argsort(node[is_open], kind="stable")]
        if not len(order):
            break
        node, row = node[order], row[order]
        starts = np.flatnonzero(np.diff(node, prepend=-1))
        size, first_cell = np.diff(starts, append=len(node)), row * x.shape[1]
        centred = targets[:, row] - (np.add.reduceat(targets[:, row], starts, axis=1) / size).repeat(size, 1)

        nodes, best = node[starts], np.full(len(starts), TINY)
        for _ in range(_TRIES):
            tried = rng.integers(x.shape[1], size=len(starts))
            values = cells.take(first_cell + tried.repeat(size))
            cut = values[starts + rng.integers(size)]
            is_above = values > cut.repeat(size)
            above = np.add.reduceat(is_above, starts, dtype=int)
            gain = (np.add.reduceat(centred * is_above, starts, axis=1) ** 2).sum(axis=0)
            gain *= (
                (np.minimum(above, size - above) >= leaf_rows) * size / np.maximum(above * (size - above), 1)
            )
            is_better = gain > best
            best = np.maximum(best, gain)
            column[nodes[is_better]], threshold[nodes[is_better]] = tried[is_better], cut[is_better]

        parents = nodes[best > TINY]
        left[parents] = made + 2 * np.arange(len(parents))
        made += 2 * len(parents)
        node = left[node] + (cells.take(first_cell + column[node]) > threshold[node])
    used = np.arange(made)
    return Trees(len(bags), column[used], threshold[used], left[used], np.zeros(made, bool))
