"""The field `event`: reading which outcomes were seen, its checks, and the warnings that go with it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from qgp.core.data import Bools, Floats
from qgp.errors import InputError
from qgp.tables.missing import is_missing
from qgp.tables.notices import Notice, counted, shown
from qgp.tables.parsing.categories import level_of, meaning
from qgp.tables.parsing.cells import read_cells
from qgp.tables.schema.inference import is_constant
from qgp.tables.table import Table

LEAST_SEEN = 10
"""Outcomes. Fewer cannot show even a median and a spread."""

_MEANING = "An event is true, yes or 1 where y was seen, and false, no or 0 where the true value is above y"


def read_seen(table: Table, column: str) -> Bools:
    """Which rows' y is the true value. Every row must say."""
    cells = read_cells(table, column)
    meanings = [None if is_missing(cell) else meaning(level_of(cell) or "") for cell in cells.values]
    for index, found in enumerate(meanings):
        if found == 2 and set(meanings) <= {1, 2, None}:
            raise cells.refusal(index, f"is not yes or no. {_MEANING}. For R's coding as 1 and 2, subtract 1")
    for index, found in enumerate(meanings):
        if found not in (0, 1):
            raise cells.refusal(index, f"is {'missing' if found is None else 'not yes or no'}. {_MEANING}")
    return np.array(meanings, bool)[cells.codes]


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
