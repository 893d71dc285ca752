"""The field `event`: reading which outcomes were seen, its checks, and the warnings that go with it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from qgp.core.data import Bools, Floats
from qgp.errors import InputError
from qgp.tables.missing import NO_CODES, is_missing
from qgp.tables.notices import Notice, counted, listed, shown
from qgp.tables.parsing.categories import level_of, meaning
from qgp.tables.parsing.cells import Cells, read_cells
from qgp.tables.schema.inference import is_constant
from qgp.tables.table import Table

LEAST_SEEN = 10
"""Outcomes. Fewer cannot show even a median and a spread."""

_MEANING = "An event is true, yes or 1 where y was seen, and false, no or 0 where the true value is above y"


def read_seen(table: Table, column: str, ended: Sequence[str] = (), may_be_flags: bool = False) -> Bools:
    """Which rows' y is the true value: those that say yes, or have one of the values `ended`.

    may_be_flags: whether yes and no hold even so, in a column other than the one that `ended` was meant for.
    """
    cells = read_cells(table, column)
    meanings = [None if is_missing(cell) else meaning(level_of(cell) or "") for cell in cells.values]
    if ended and not (may_be_flags and set(meanings) <= {0, 1}):
        wanted = {meaning(each) for each in ended}
        is_ended = [cell is not None and meaning(level_of(cell) or "") in wanted for cell in cells.values]
        # Where open cases have a word of their own, an empty cell does not say that it is one.
        if None in cells.values and sum(is_ended) < len(cells.values) - cells.values.count(None):
            raise cells.refusal(cells.values.index(None), "is missing, so it is not known whether y was seen")
        return np.array(is_ended, bool)[cells.codes]
    for index, found in enumerate(meanings):
        if found == 2 and set(meanings) <= {1, 2, None}:
            raise cells.refusal(
                index,
                f"is not yes or no. {_MEANING}. For R's coding as 1 and 2, subtract 1, or set ended to 2",
            )
    for index, found in enumerate(meanings):
        if found is None:
            raise cells.refusal(index, f"is missing. {_MEANING}")
        if found not in (0, 1):
            advice = f"Or train with ended set to those of {_values(cells)} that mean that y was seen"
            raise cells.refusal(index, f"is not yes or no. {_MEANING}. {advice}")
    return np.array(meanings, bool)[cells.codes]


def checked_ended(table: Table, event: str | None, ended: Any) -> tuple[str, ...]:
    """The field `ended` as text. A lone value counts as a list of one."""
    if ended is None:
        return ()
    if event is None:
        raise InputError("ended names values of the event column, so it needs event.")
    values = np.ravel(np.array(ended, object)).tolist()
    texts = NO_CODES.including(
        [str(each) if isinstance(each, bool) else each for each in values], "ended"
    ).texts
    cells = read_cells(table, event)
    if {meaning(each) for each in texts}.isdisjoint(meaning(level_of(cell) or "") for cell in cells.values):
        raise InputError(
            f"ended is {listed(texts) or 'empty'}, but column {shown(event)} has {_values(cells)}.",
            "too_few_events",
        )
    return texts


def _values(cells: Cells) -> str:
    return listed([str(cell) for cell in cells.values if cell is not None])


def check_takes_event(method: str) -> None:
    if method != "auto":
        raise InputError(f"event needs method auto: {method} takes every y to be the true value.")


def check_seen(seen: Bools, y: Floats, column: str) -> None:
    if (count := int(seen.sum())) < LEAST_SEEN:
        raise InputError(
            f"Column {shown(column)} marks {counted(count, 'outcome')} as seen, but a fit with censored rows "
            f"needs at least {LEAST_SEEN}. {_MEANING}.",
            "too_few_events",
        )
    if is_constant(y[seen]):
        raise InputError(
            f"Every outcome that {shown(column)} marks as seen is {y[seen][0]:.15g}, so nothing shows how "
            f"far above their y the others lie. {_MEANING}.",
            "too_few_events",
        )


def unchecked_warnings(scores: Mapping[str, Any], tau: Floats) -> list[Notice]:
    """About levels at which the coverage among `scores` of censored rows is partly the model's own claim.

    In diagnostics that have a share which never ends, that is the cause, and it is named instead.
    """
    if "never_ends" in scores:
        message = (
            f"Endings die out well within the follow-up, so about {100 * scores['never_ends']:.3g}% of "
            "the cases are taken never to end. A tau above a row's chance of ending gets no number."
        )
        return [Notice(code="never_ends", message=message)]
    if tau.max() <= scores.get("highest_tau", 1):
        return []
    message = (
        f"Too few rows were followed long enough to check coverage above tau {scores['highest_tau']:.3g}. "
        "Beyond that, the figures take the model's word."
    )
    return [Notice(code="beyond_follow_up", message=message)]
