"""Which columns look like a table's time and group, going by its layout alone.

A wrong proposal costs more than none, since a fit warns of dependent rows anyway. So each rule asks for much.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, combinations

import numpy as np

from qgp.core.config import AutoConfig
from qgp.core.data import Floats, Ints
from qgp.tables.schema import roles
from qgp.tables.schema.inference import Inferred
from qgp.tables.table import folded

_ROWS = 50_000  # the first so many show the layout
_MOSTLY = 0.95  # a rule holds if this share of the rows keeps it
_LEAST_FILL = 0.5  # of all pairs of a moment and a series, the share that a panel has rows for
_PAIRED_COLUMNS = 8  # those with the fewest values, among which two may name a series together
_LEAST_BLOCKS = 10  # a table in fewer is more likely sorted by an ordinary feature
_TIME_NAME = re.compile(r"year|date|period|week|month|quarter|day")
_GROUP_NAME = re.compile(r"(.* )?id(num)?|subject|patient|participant")


@dataclass(frozen=True)
class Clue:
    """A column that could be a time or a group. codes: (rows,), the rank of each row's value."""

    name: str
    type: str
    values: Floats
    codes: Ints


def clue(found: Inferred) -> Clue | None:
    """None for a column that can be neither: one with fractions, many gaps, or times of day alone."""
    feature, position = found.feature, found.position[:_ROWS]
    is_gap = np.isnan(position)
    if is_gap.mean() > 1 - _MOSTLY or not feature.date_style.dated:
        return None
    if feature.type == "number" and (position[~is_gap] % 1).any():
        return None
    return Clue(feature.name, feature.type, *np.unique(position, return_inverse=True))


def propose(clues: Sequence[Clue]) -> tuple[str | None, list[str]]:
    """The names of the time, if any, and of the group's columns."""
    labels = sorted((each for each in clues if each.type != "datetime"), key=lambda each: len(each.values))
    moments = [each for each in clues if len(each.values) >= AutoConfig.least_moments]
    dates = [each for each in moments if each.type == "datetime"]
    counters = [each for each in moments if each.type == "number" and _TIME_NAME.fullmatch(folded(each.name))]
    for time in [*dates, *counters]:
        series = _series(time, [each for each in labels if each is not time])
        if _is_time(time, series):
            return time.name, series or []
    subjects = [each for each in labels if _names_subjects(each)]
    return None, [each.name for each in subjects[-1:]]


def _is_time(column: Clue, series: list[str] | None) -> bool:
    """Birthdays are neither in order nor evenly spaced. A subject's "day" 1, 2, 3 is no shared time."""
    if column.type == "number" and series != [] and not (series and folded(column.name) == "year"):
        return False
    return _is_sorted(column) or (series is not None and _is_regular(column))


def _series(time: Clue, labels: Sequence[Clue]) -> list[str] | None:
    """The fewest columns that leave one row to a moment; None if none do."""
    rows = len(time.codes)
    if len(time.values) >= _MOSTLY * rows:
        return []
    for key in chain(combinations(labels, 1), combinations(labels[:_PAIRED_COLUMNS], 2)):
        firsts, series = roles.combinations([each.codes for each in key])
        is_full = rows >= _LEAST_FILL * len(firsts) * len(time.values)
        if is_full and len(roles.combinations([time.codes, series])[0]) >= _MOSTLY * rows:
            return [each.name for each in key]
    return None


def _is_sorted(column: Clue) -> bool:
    steps = np.diff(column.codes)
    moves = steps[steps != 0]
    return bool(max((moves > 0).mean(), (moves < 0).mean()) >= _MOSTLY)


def _is_regular(time: Clue) -> bool:
    """Whether most gaps are about equal, as those of months are, or of weekdays."""
    gaps = np.diff(time.values[~np.isnan(time.values)])
    return bool(np.isclose(gaps, np.median(gaps), rtol=0.15, atol=0).mean() >= 0.75)


def _names_subjects(column: Clue) -> bool:
    """Whether the values repeat, and either the name says so or they are names in blocks of rows."""
    subjects, rows = len(column.values), len(column.codes)
    if not AutoConfig.least_groups <= subjects <= rows / 1.5:
        return False
    if _GROUP_NAME.fullmatch(folded(column.name)):
        return True
    blocks = np.count_nonzero(np.diff(column.codes)) + 1
    return column.type == "category" and subjects >= max(_LEAST_BLOCKS, _MOSTLY * blocks)
