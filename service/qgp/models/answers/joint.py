"""Draws of several rows together, and the quantiles of their sums."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import special

from qgp.core.data import Floats, Ints
from qgp.core.distributions import Distribution
from qgp.core.distributions.copula import Copula
from qgp.errors import LimitError
from qgp.models.answers.chunks import draw_blocks, drawn_at_once, level_blocks, row_blocks
from qgp.tables.notices import Notice

MOST_ROWS = 100_000
"""In one request. A total takes about a second per 1,000 rows."""

_SUMMED_NUMBERS = 2_000_000  # rows times draws: about a fifth of a second
_DRAWS = 4096, 40_000  # which place a 95% quantile to 0.046 and 0.015 of the sum's deviation
_TAIL_DRAWS = 10  # beyond a quantile; with fewer, its tail probability is off by a third or more
_BATCH_ROWS = 256  # small keys are drawn together up to this many rows, which saves calls
_HELD_PER_ROW = 700  # numbers: a copula's 300, twice while it is made, and a table of quantiles
_COPIES = 6  # of a block of draws, while it is made and transformed
# A draw of a series holds its filter's state: about so many numbers, and at most so many for all series.
_STATES, _MOST_STATES = 200, 2**22
_LEVELS = 2.0**-54, 1 - 2.0**-53


class Joint:
    """Rows whose errors go together, while each keeps its own distribution."""

    def __init__(self, x: Floats, predict: Callable[[Floats], Distribution], copula: Copula) -> None:
        self._rows, self._copula = len(x), copula
        self._parts = [(rows, predict(x[rows])) for rows in row_blocks(len(x))]

    def samples(self, count: int, rng: np.random.Generator) -> Floats:
        """(rows, count), of which a column is one draw."""
        samples = np.empty((self._rows, count))
        for block, scores in self._scores(count, rng):
            samples[:, block] = self._values(scores)
        return samples

    def sums(self, starts: Ints, draws: int, rng: np.random.Generator) -> Floats:
        """Draws (runs, draws) of the sum of each run of rows, given its first row.

        Each draw is followed by its mirror image, which costs less than a new one and steadies the centre.
        """
        sums = np.empty((len(starts), 2, draws // 2))
        for block, scores in self._scores(draws // 2, rng):
            sums[:, 0, block] = np.add.reduceat(self._values(scores), starts)
            sums[:, 1, block] = np.add.reduceat(self._values(-scores), starts)
        return sums.reshape(len(starts), -1)

    def _scores(self, count: int, rng: np.random.Generator) -> Iterator[tuple[slice, Floats]]:
        for block in draw_blocks(count, self._rows):
            yield block, self._copula.draw(block.stop - block.start, rng)

    def _values(self, scores: Floats) -> Floats:
        values = np.empty_like(scores)
        for rows, distribution in self._parts:
            for block in level_blocks(scores.shape[1], len(distribution)):
                values[rows, block] = distribution.invert(special.ndtr(scores[rows, block]).clip(*_LEVELS))
        return values


def check_joint_rows(rows: int) -> None:
    if rows > MOST_ROWS:
        raise LimitError(f"The table has {rows:,} rows, but at most {MOST_ROWS:,} can be drawn together.")


def draws_for(rows: int) -> int:
    """How many draws lie behind the totals of a request. Never a function of τ, so that answers agree."""
    return 2 * (int(np.clip(_SUMMED_NUMBERS // rows, *_DRAWS)) // 2)


def draw_warnings(tau: Floats, draws: int) -> list[Notice]:
    worst = float(tau[np.abs(tau - 0.5).argmax()])
    message = (
        f"A total comes from {draws:,} draws, too few of which lie beyond tau {worst!r} to place it well."
    )
    return [Notice(code="few_draws", message=message)] if min(worst, 1 - worst) * draws < _TAIL_DRAWS else []


def working_numbers(rows: int, draws: int) -> int:
    """How many numbers are held while these rows are drawn, apart from the reply."""
    rows = min(rows, MOST_ROWS)
    drawn = rows * min(draws, drawn_at_once(rows))
    states = min(_STATES * drawn, _MOST_STATES)
    return rows * _HELD_PER_ROW + _COPIES * (drawn + states)


def quantiles_of_sums(
    x: Floats, key: Ints, tau: Floats, draws: int, joint: Callable[[Floats], Joint]
) -> Floats:
    """(keys, τ), where `key` numbers the rows' keys from 0. Only rows of one key need be drawn together."""
    order, sizes = np.argsort(key, kind="stable"), np.bincount(key)
    starts = np.cumsum(sizes) - sizes
    # A quantile is one of the draws, so it is ordered in τ, and whole where y is.
    place = np.ceil(tau * draws).astype(int) - 1
    quantiles, rng = np.empty((len(sizes), len(tau))), np.random.default_rng(0)
    for keys in np.split(np.arange(len(sizes)), np.flatnonzero(np.diff(starts // _BATCH_ROWS)) + 1):
        first = starts[keys[0]]
        rows = order[first : first + sizes[keys].sum()]
        quantiles[keys] = np.sort(joint(x[rows]).sums(starts[keys] - first, draws, rng))[:, place]
    return quantiles
