"""Shapley values of a function of a row, with the absent columns taken from background rows.

A coalition's worth is the mean answer over the background, once the coalition's columns have the row's
values. So a column's value is what knowing it adds, averaged over the orders in which columns become known.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from qgp.core.data import Bools, Floats, Ints

PREDICTIONS = 10_000
"""The most that one row costs."""

_MOST_BACKGROUND = 256  # rows, whose mean is then known to a sixteenth of the answers' deviation
_LEAST_BACKGROUND = 100  # if every coalition cannot be tried on so many rows, orders are sampled


def background_rows(players: int, available: int) -> int:
    """How many background rows the budget allows."""
    per_row = 2**players - 2 if _is_exact(players, available) else 2 * (players - 1)
    return max(min(available, _MOST_BACKGROUND, PREDICTIONS // max(per_row, 1)), 1)


@dataclass(frozen=True)
class Blends:
    """The m blends of a row with a background row to predict, and how their answers make Shapley values.

    known: (m, players), where a blend has the row's own values. source: (m,), its background row.
    weights: (players, m + background + 1), for the blends, the background rows and the row itself.
    """

    known: Bools
    source: Ints
    weights: sparse.csr_array

    @classmethod
    def of(cls, players: int, background: int) -> "Blends":
        """The same for every row and call. For few players it is exact, and otherwise it samples orders."""
        return (_all_coalitions if _is_exact(players, background) else _sampled_orders)(players, background)

    def values(self, blends: Floats, background: Floats, own: Floats) -> Floats:
        """(players, k), from the answers at the blends (m, k), the background (b, k) and the row (k,)."""
        # Each player's weights add up to 0, so taking off the row's answer only spares digits.
        return np.asarray(self.weights @ (np.vstack([blends, background, own]) - own))


def _is_exact(players: int, available: int) -> bool:
    return bool((2**players - 2) * min(available, _LEAST_BACKGROUND) <= PREDICTIONS)


def _all_coalitions(players: int, background: int) -> Blends:
    known = (np.arange(2**players)[:, None] >> np.arange(players) & 1).astype(bool)
    others = known.sum(axis=1, keepdims=True) - known
    share = 1 / (players * special.comb(players - 1, others))  # of orders, with just these others before
    weights = np.where(known, share, -share).T
    of_blends = weights[:, 1:-1].repeat(background, axis=1) / background
    of_background = weights[:, :1].repeat(background, axis=1) / background
    return Blends(
        known[1:-1].repeat(background, axis=0),
        np.tile(np.arange(background), len(known) - 2),
        sparse.csr_array(np.c_[of_blends, of_background, weights[:, -1]]),
    )


def _sampled_orders(players: int, background: int) -> Blends:
    """Each order walks from a background row to the row, so its steps add up to their difference.

    Each is followed by its reverse, which makes the values exact where no more than two columns interact.
    """
    pairs = max(PREDICTIONS // (2 * (players - 1) * background), 1) * background
    turn = np.random.default_rng(0).permuted(np.tile(np.arange(players), (pairs, 1)), axis=1)
    turn = np.r_[turn, players - 1 - turn]  # (orders, players): when each becomes known
    source = np.arange(2 * pairs) % background
    known = (turn[:, None, :] < np.arange(1, players)[:, None]).reshape(-1, players)

    blends = np.arange(len(known)).reshape(len(turn), -1)
    walk = np.c_[len(known) + source, blends, np.full(len(turn), len(known) + background)]
    before, after = (np.take_along_axis(walk, turn + step, 1).ravel() for step in (0, 1))
    player, share = np.tile(np.arange(players), 2 * len(turn)), np.full(turn.size, 1 / len(turn))
    weights = sparse.csr_array((np.r_[share, -share], (player, np.r_[after, before])))
    return Blends(known, source.repeat(players - 1), weights)
