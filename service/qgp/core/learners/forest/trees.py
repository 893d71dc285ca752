"""Regression trees, all grown together and one level at a time, so that numpy does the loops."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.core.numerics.arrays import TINY, have_length
from qgp.core.state import stored

_MOST_LEVELS = 30
# A random cut misses a sharp step, so the best is moved by ever smaller shares of its node's range.
_NUDGES = [sign / 2**power for power in range(2, 7) for sign in (1, -1)]
_FEW_ROWS = 24  # in a node, among which a nudge seldom finds a new cut


@stored("trees")
@dataclass(frozen=True)
class Trees:
    """Nodes 0 .. `count` − 1 are the roots. A row goes on to node `left`, or to the next one if its
    `column` is above `threshold`. A leaf is its own `left`, with an infinite threshold.

    A cell that is NaN goes to the next one if the node `leans_above`, as a random row of that node did.
    """

    count: int
    column: Ints
    threshold: Floats
    left: Ints
    leans_above: Bools

    def leaves(self, x: Floats) -> Ints:
        """The leaf (n, `count`) of each row in each tree."""
        node = np.tile(np.arange(self.count), (len(x), 1))
        cells, start = x.astype(np.float32).ravel(), x.shape[1] * np.arange(len(x))[:, None]
        has_gaps = np.isnan(cells).any()
        while True:
            cell = cells.take(start + self.column.take(node))
            is_above = cell > self.threshold.take(node)
            if has_gaps:
                is_above |= np.isnan(cell) & self.leans_above.take(node)
            node, before = self.left.take(node) + is_above, node
            if (node == before).all():
                return np.asarray(node)

    def is_sound(self) -> bool:
        """A row must come to rest: each node is a leaf that none can leave, or leads further down."""
        node = np.arange(len(self.left))
        if not have_length(len(node), self.left, self.column, self.threshold, self.leans_above):
            return False
        is_leaf = (self.left == node) & (self.threshold == np.inf) & (self.leans_above == 0)
        leads_down = (self.left > node) & (self.left < len(node) - 1)
        return 0 < self.count <= len(node) and bool((is_leaf | leads_down).all())


class _Cuts(NamedTuple):
    """For each open node: the fall in squared error, and the `column` and `threshold` that give it."""

    gain: Floats
    column: Ints
    threshold: Floats


class Grower:
    """Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), which need no sorting.

    A node tries `tried` random cuts, in columns drawn by `chance` (d,), and takes the best for t.
    """

    def __init__(self, x: Floats, t: Floats, chance: Floats, tried: int, leaf_rows: int) -> None:
        self._t, self._chance, self._tried, self._leaf_rows = t, chance / chance.sum(), tried, leaf_rows
        self._cells = np.ascontiguousarray(x.T, np.float32)

    def grow(self, bags: Bools, rng: np.random.Generator) -> Trees:
        """A tree on each of the `bags` (trees, n) of rows."""
        most = len(bags) + 2 * int(bags.sum()) // self._leaf_rows
        column, left = np.zeros(most, np.int32), np.arange(most, dtype=np.int32)
        threshold, leans_above = np.full(most, np.inf, np.float32), np.zeros(most, bool)
        # The open nodes, and their rows in the order of `_Nodes`.
        nodes, size, rows, made = np.arange(len(bags)), bags.sum(axis=1), np.nonzero(bags)[1], len(bags)
        for _ in range(_MOST_LEVELS):
            is_open = size >= 2 * self._leaf_rows
            nodes, size, rows = nodes[is_open], size[is_open], rows[is_open.repeat(size)]
            if not len(nodes):
                break
            cuts = self._best_cuts(size, rows, rng)
            is_split = cuts.gain > TINY
            nodes, size, rows = nodes[is_split], size[is_split], rows[is_split.repeat(size)]
            column[nodes], threshold[nodes] = cuts.column[is_split], cuts.threshold[is_split]
            left[nodes] = made + 2 * np.arange(len(nodes))
            made += 2 * len(nodes)

            is_above = self._of(rows, column[nodes], size) > threshold[nodes].repeat(size)
            above = np.add.reduceat(is_above, np.cumsum(size) - size)
            leans_above[nodes] = rng.random(len(nodes)) * size < above
            nodes, size = np.r_[left[nodes], left[nodes] + 1], np.r_[size - above, above]
            rows = np.r_[rows[~is_above], rows[is_above]]
        used = np.arange(made)
        return Trees(len(bags), column[used], threshold[used], left[used], leans_above[used])

    def _best_cuts(self, size: Ints, rows: Ints, rng: np.random.Generator) -> _Cuts:
        nodes = _Nodes(size, self._t[rows], self._leaf_rows)
        # Evenly spaced draws repeat a column only if its chance is high.
        draws = (np.arange(self._tried)[:, None] + rng.random(len(size))) / self._tried
        columns = np.cumsum(self._chance)[:-1].searchsorted(draws)
        pairs = rows[nodes.start + (rng.random((2, *draws.shape)) * size).astype(int)]
        thresholds = self._cells[columns, pairs].mean(axis=0)  # each halfway between two rows
        gains = [
            nodes.gain(self._of(rows, column, size), threshold)
            for column, threshold in zip(columns, thresholds, strict=True)
        ]
        best = np.argmax(gains, axis=0), np.arange(len(size))
        cuts = _Cuts(np.array(gains)[best], columns[best], thresholds[best])
        if (is_large := size > _FEW_ROWS).any():
            large = _Cuts._make(field[is_large] for field in cuts)
            nudged = self._nudged(large, size[is_large], rows[is_large.repeat(size)])
            cuts.gain[is_large], cuts.threshold[is_large] = nudged.gain, nudged.threshold
        return cuts

    def _nudged(self, cuts: _Cuts, size: Ints, rows: Ints) -> _Cuts:
        nodes, cells = _Nodes(size, self._t[rows], self._leaf_rows), self._of(rows, cuts.column, size)
        spread = np.maximum.reduceat(cells, nodes.start) - np.minimum.reduceat(cells, nodes.start)
        gain, column, threshold = cuts
        for share in _NUDGES:
            moved = threshold + share * spread
            its_gain = nodes.gain(cells, moved)
            threshold, gain = np.where(its_gain > gain, moved, threshold), np.maximum(its_gain, gain)
        return _Cuts(gain, column, threshold)

    def _of(self, rows: Ints, column: Ints, size: Ints) -> Floats:
        """Each row's cell in its node's column."""
        return np.asarray(self._cells.take(rows + (column * len(self._t)).repeat(size)))


class _Nodes:
    """Nodes whose rows follow each other: first the `size[0]` of the first node, and so on."""

    def __init__(self, size: Ints, t: Floats, leaf_rows: int) -> None:
        self._size, self._leaf_rows, self.start = size, leaf_rows, np.cumsum(size) - size
        self._centred = (t - (np.add.reduceat(t, self.start) / size).repeat(size)).astype(np.float32)

    def gain(self, cells: Floats, threshold: Floats) -> Floats:
        """The fall in each node's squared error if it is cut there; 0 if a side has too few rows."""
        is_above = cells > threshold.repeat(self._size)
        above = np.add.reduceat(is_above, self.start, dtype=np.int32)
        below, total = self._size - above, np.add.reduceat(self._centred * is_above, self.start)
        is_allowed = np.minimum(above, below) >= self._leaf_rows
        return np.asarray(is_allowed * total**2 * self._size / np.maximum(above * below, 1))
