"""Finding the rows that a file has in common with earlier ones, where rows have no identity.

Single rows may agree by chance, as counts do. So a run at the file's start is taken for a repeat only if it
is a whole earlier batch, or too long for chance; and one at its end, only if it is too long for chance.
"""

import numpy as np

from qgp.core.data import Bools, Floats, Ints

_CHANCE = 1e-4  # that a run which is taken for a repeat would agree with any earlier rows by itself
_SIFTED_ROWS, _FOLLOWED_RUNS = 32, 8  # where many runs agree for so long, so many at either end are followed


def repeated_rows(rows: Ints, y: Floats, known: Ints, is_usable: Bools, edges: Ints, whole: Ints) -> Ints:
    """For each of the `rows`, the place of the `known` one that it repeats, or −1. Both are hashes.

    edges: where the batches among the known rows begin and end, in order.
    whole: the edges of those batches that are taken for repeated however short they are.
    """
    _, value, counts = np.unique(y, return_inverse=True, return_counts=True)
    # By y alone, since the other columns may be the same list of shops in every file.
    surprise = np.log(len(y) / counts[value]) / np.log(max(len(known), 1) / _CHANCE)
    first = _repeated_start(rows, surprise, known, is_usable, whole)
    places = np.r_[first, np.full(len(rows) - len(first), -1)]
    if len(first) == len(rows) or rows[-1] not in known:
        return np.asarray(places)

    # A file with its newest rows first grows at its start. Read backwards, as each batch is too, it does not.
    rest = np.arange(len(first), len(rows))[::-1]
    backwards = np.repeat(edges[:-1] + edges[1:] - 1, np.diff(edges)) - np.arange(len(known))
    is_free = is_usable.copy()
    is_free[first] = False
    last = _repeated_start(rows[rest], surprise[rest], known[backwards], is_free[backwards], whole)
    if surprise[rest[: len(last)]].sum() >= 1:
        places[rest[: len(last)]] = backwards[last]
    return np.asarray(places)


def _repeated_start(rows: Ints, surprise: Floats, known: Ints, is_usable: Bools, edges: Ints) -> Ints:
    """The places of the first rows that repeat known ones. A run whose `surprise` sums to 1 is no chance."""
    places, done, after = [np.empty(0, np.int64)], 0, 0
    while done < len(rows):
        rest, best = rows[done:], (0, 0)
        starts = after + np.flatnonzero(known[after:] == rest[0])
        for tried in (np.intersect1d(starts, edges, assume_unique=True), starts):
            for start, length in _longest_runs(rest, known, is_usable, tried):
                is_sure = surprise[done : done + length].sum() >= 1
                crossed = edges[edges.searchsorted(start) : edges.searchsorted(start + length, "right")]
                if len(crossed) and crossed[-1] > start and (is_sure or crossed[0] == start):
                    best = max(best, (crossed[-1] - start, -start))  # what follows may agree by chance
                elif is_sure:
                    best = max(best, (length, -start))
        if not best[0]:
            break
        length, start = best[0], -best[1]
        places.append(np.arange(start, start + length))
        done, after = done + length, start + length
    return np.concatenate(places)


def _longest_runs(rows: Ints, known: Ints, is_usable: Bools, starts: Ints) -> list[tuple[int, int]]:
    """Those of the `starts` from which the known rows agree the longest, each with its length."""
    for step, row in enumerate(rows[:_SIFTED_ROWS]):
        places = starts[starts + step < len(known)] + step
        going_on = places[(known[places] == row) & is_usable[places]] - step
        if not len(going_on):
            break
        starts = going_on
    runs = []
    for start in {*starts[:_FOLLOWED_RUNS].tolist(), *starts[-_FOLLOWED_RUNS:].tolist()}:
        own = slice(start, min(start + len(rows), len(known)))
        agrees = (known[own] == rows[: own.stop - start]) & is_usable[own]
        runs.append((start, int(np.r_[agrees, False].argmin())))
    return runs
