"""Regression trees, all grown together and one level at a time, so that numpy does the loops."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.core.numerics.arrays import TINY, have_length
from qgp.core.state import stored

_MOST_LEVELS = 30
_TRIES = 3  # levels on which a node may draw only columns that cannot split it, before it becomes a leaf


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

    def leaves(self, x: Floats, trees: Ints | None = None) -> Ints:
        """The leaf (n, k) of each row in each of its `trees` (n, k); by default, in all."""
        node = np.tile(np.arange(self.count), (len(x), 1)) if trees is None else trees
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


class _Splits(NamedTuple):
    """For each open node: the fall in squared error, the column, and the ranks on either side of the cut."""

    gain: Floats
    column: Ints
    below: Ints
    above: Ints


class Grower:
    """Splits minimise the squared error of t. A node has `tried` columns, drawn by `chance` (d,)."""

    def __init__(self, x: Floats, t: Floats, chance: Floats, tried: int, leaf_rows: int) -> None:
        self._t, self._chance, self._tried, self._leaf_rows = t, chance / chance.sum(), tried, leaf_rows
        cells = x.astype(np.float32).T
        self._ordered = np.sort(cells, axis=1)
        self._rank = np.array(
            [ordered.searchsorted(own) for ordered, own in zip(self._ordered, cells, strict=True)]
        )
        self._bits = len(x).bit_length()

    def grow(self, bags: Bools, rng: np.random.Generator) -> tuple[Trees, Ints, Ints]:
        """A tree on each of the `bags` (trees, n) of rows. Also returns each bagged row, and its leaf."""
        node, row = np.nonzero(bags)
        most = len(bags) + 2 * len(row) // self._leaf_rows
        column, threshold, left = (
            np.zeros(most, np.int32),
            np.full(most, np.inf, np.float32),
            np.arange(most, dtype=np.int32),
        )
        failures, leans_above, made = np.zeros(most, int), np.zeros(most, bool), len(bags)
        for _ in range(_MOST_LEVELS):
            is_open = (np.bincount(node, minlength=most) >= 2 * self._leaf_rows) & (failures < _TRIES)
            nodes, moving = np.flatnonzero(is_open), np.flatnonzero(is_open[node])
            if not len(nodes):
                break
            place = (np.cumsum(is_open) - 1)[node[moving]]
            splits = self._best_splits(place, row[moving], rng)
            is_split = splits.gain > TINY
            failures[nodes[~is_split]] += 1
            parents = nodes[is_split]
            column[parents], threshold[parents] = splits.column[is_split], self._midpoints(splits)[is_split]
            left[parents] = made + 2 * np.arange(len(parents))
            made += 2 * len(parents)
            is_above = self._rank[splits.column[place], row[moving]] > splits.below[place]
            is_above &= is_split[place]
            leans_above[nodes] = rng.random(len(nodes)) * np.bincount(place) < np.bincount(place, is_above)
            node[moving] = left[node[moving]] + is_above
        used = np.arange(made)
        return Trees(len(bags), column[used], threshold[used], left[used], leans_above[used]), row, node

    def _best_splits(self, node: Ints, row: Ints, rng: np.random.Generator) -> _Splits:
        """Sorting by node and then by rank lines up every node's rows at once."""
        size = np.bincount(node)
        start, owner = np.cumsum(size) - size, np.repeat(np.arange(len(size)), size)
        mean = (np.bincount(node, self._t[row]) / size)[owner]
        on_left = np.arange(1, len(row) + 1) - start[owner]
        on_right = size[owner] - on_left
        is_allowed = np.minimum(on_left, on_right) >= self._leaf_rows
        gain_per_square = np.where(is_allowed, 1 / on_left + 1 / np.maximum(on_right, 1), 0)

        best = _Splits(np.zeros(len(size)), *np.zeros((3, len(size)), int))
        mask, node_and_row = (1 << self._bits) - 1, node << 2 * self._bits | row
        for column in self._draw_columns(len(size), rng):
            keys = np.sort(node_and_row | self._rank.take(column[node] * len(self._t) + row) << self._bits)
            rank = keys >> self._bits & mask
            # Each node's centred t sums to 0, so one running sum serves them all.
            gain = np.cumsum(self._t.take(keys & mask) - mean) ** 2 * gain_per_square
            gain[:-1] *= rank[:-1] != rank[1:]
            most = np.maximum.reduceat(gain, start)
            cuts = np.flatnonzero((gain == most[owner]) & (most > best.gain * (1 + 1e-9) + TINY)[owner])
            nodes = owner[cuts]
            for field, found in zip(
                best, (gain[cuts], column[nodes], rank[cuts], rank[cuts + 1]), strict=True
            ):
                field[nodes] = found
        return best

    def _draw_columns(self, nodes: int, rng: np.random.Generator) -> Ints:
        """(tried, nodes). Evenly spaced draws repeat a column only if its chance is high."""
        tried = min(self._tried, int(np.count_nonzero(self._chance)))
        draws = (np.arange(tried)[:, None] + rng.random(nodes)) / tried
        return np.asarray(np.cumsum(self._chance)[:-1].searchsorted(draws))

    def _midpoints(self, splits: _Splits) -> Floats:
        below, above = self._ordered[splits.column, splits.below], self._ordered[splits.column, splits.above]
        return np.asarray(np.minimum((below + above) / 2, np.nextafter(above, -np.inf)))
