"""One mistyped year would move a forecast by centuries, so a moment far from all others is refused."""

import numpy as np

from qgp.core.data import Bools, Floats
from qgp.core.series import dates
from qgp.core.series.gaps import strays
from qgp.tables.table import Table

_WRONG_YEAR = 200  # days. A wrong year puts one of the last months' rows at least so far beyond the end.
_RECENT = 50  # moments, which show how long a gap is usual
_FEW = 3  # more moments before the first are an older history
_LONGEST_PAUSE = 3 * dates.YEAR  # after which a few outcomes may still come with no others beside them


def check_strays(table: Table, name: str, time: Floats, dated: bool) -> None:
    """Of the rows that training uses."""
    refuse_strays(table, name, strays(time, _WRONG_YEAR if dated else None))


def later_strays(known: Floats, time: Floats, dated: bool) -> Bools:
    """Among outcomes, where `known` are the first and the latest moments so far.

    With no others beside them they may be real ones after a pause, which only a very long one rules out.
    """
    first, end = known.min(), known.max()
    pause, is_late = _LONGEST_PAUSE if dated else end - first, time > end
    ahead = np.unique(np.r_[end, time[is_late]])
    recent = np.unique(known)[-_RECENT:]
    is_stray = strays(np.r_[recent, time[is_late]], _WRONG_YEAR if dated else pause)[len(recent) :]
    if is_stray.all() and len(ahead) > 1:
        is_stray = time[is_late] > np.r_[ahead[:-1][np.diff(ahead) > pause], np.inf][0]
    is_early = time < first - max(pause, end - first)
    found = is_early & (len(np.unique(time[is_early])) <= _FEW)
    found[is_late] = is_stray
    return np.asarray(found)


def refuse_strays(table: Table, name: str, is_stray: Bools) -> None:
    if is_stray.any():
        row, others = int(is_stray.argmax()), int(is_stray.sum()) - 1
        complaint = "lies far from all other moments" + f", as do {others:,} more" * bool(others)
        raise table.refusal(row, name, f"{complaint}. Correct it, or remove the row")
