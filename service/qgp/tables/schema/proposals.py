"""Which columns look like a table's time and group, going by its layout alone.

A wrong proposal costs more than none, since a fit warns of dependent rows anyway. So each rule asks for much.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, combinations

import numpy as np

from qgp.core.config import AutoConfig
from qgp.core.data import Floats, Ints
from qgp.errors import InputError
from qgp.tables.parsing.dates import DAY
from qgp.tables.schema import roles
from qgp.tables.schema.hour_columns import hour_columns
from qgp.tables.schema.inference import Inferred, infer_time
from qgp.tables.schema.time_columns import named_parts
from qgp.tables.table import Table, folded

_ROWS = 50_000  # the first so many show the layout
_MOSTLY = 0.95  # a rule holds if this share of the rows keeps it
_LEAST_FILL = 0.5  # of all pairs of a moment and a series, the share that a panel has rows for
_LEAST_LOG_FILL = 0.05  # and that a log has, which leaves out the zeros
_PAIRED_COLUMNS = 8  # those with the fewest values, among which two may name a series together
_LEAST_ADJACENT = 0.75  # the share of moments that lie one step after the one before
_LEAST_BLOCKS = 10  # a table in fewer is more likely sorted by an ordinary feature
_TIME_NAME = re.compile(r"year|date|period|week|month|quarter|day")
_GROUP_NAME = re.compile(r"(.* )?id(num)?|subject|patient|participant")


@dataclass(frozen=True)
class Clue:
    """A column that could be a time or a group. codes: (rows,), the rank of each row's value.

    parts: the further columns that make one moment with it.
    """

    name: str
    type: str
    values: Floats
    codes: Ints
    parts: tuple[str, ...] = ()


def clue(found: Inferred) -> Clue | None:
    """None for a column that can be neither: one with fractions, many gaps, or times of day alone."""
    feature, position = found.feature, found.position[:_ROWS]
    is_gap = np.isnan(position)
    if is_gap.mean() > 1 - _MOSTLY or not feature.date_style.dated:
        return None
    if feature.type == "number" and (position[~is_gap] % 1).any():
        return None
    return Clue(feature.name, feature.type, *np.unique(position, return_inverse=True))


def with_whole_moments(table: Table, clues: Sequence[Clue]) -> list[Clue]:
    """With one clue in place of the columns that make a moment together, or of a number such as 202312."""
    head, dates = (
        table.select(np.arange(min(table.rows, _ROWS))),
        [c.name for c in clues if c.type == "datetime"],
    )
    if dates:
        tried = [[dates[0], *hour_columns(head, dates[:1], (), [n for n in table.names if n not in dates])]]
    else:
        tried = [named_parts(table.names), *([each.name] for each in clues if each.type == "number")]
    for name, *parts in filter(None, tried):
        with suppress(InputError):
            found = infer_time(head, name, parts)
            if found.feature.form and (whole := clue(found)):
                return [
                    replace(whole, parts=tuple(parts)),
                    *(c for c in clues if c.name not in (name, *parts)),
                ]
    return list(clues)


def propose(clues: Sequence[Clue]) -> tuple[tuple[str, ...], list[str], bool]:
    """The columns of the time, if any, and of the group; and whether rows with a count of 0 seem left out."""
    labels = sorted((each for each in clues if each.type != "datetime"), key=lambda each: len(each.values))
    moments = [each for each in clues if len(each.values) >= AutoConfig.least_moments]
    dates = [each for each in moments if each.type == "datetime"]
    counters = [each for each in moments if each.type == "number" and _TIME_NAME.fullmatch(folded(each.name))]
    for time in [*dates, *counters]:
        others = [each for each in labels if each is not time]
        in_order = [each for each in clues if each is not time]
        series = _series(time, others, _LEAST_FILL)
        if series is None and time.type == "datetime":
            sparse = _series(time, [each for each in others if each.type == "category"], _LEAST_LOG_FILL)
            series = sparse if sparse and _is_log(time, sparse, in_order) else None
        if _is_time(time, series):
            return (
                (time.name, *time.parts),
                series or [],
                series is not None and _is_log(time, series, in_order),
            )
    subjects = [each for each in labels if _names_subjects(each)]
    return (), [each.name for each in subjects[-1:]], False


def _is_time(column: Clue, series: list[str] | None) -> bool:
    """Birthdays are neither in order nor evenly spaced. A subject's "day" 1, 2, 3 is no shared time."""
    if column.type == "number" and series != [] and not (series and folded(column.name) == "year"):
        return False
    return _is_sorted(column) or (series is not None and _is_regular(column))


def _series(time: Clue, labels: Sequence[Clue], least_fill: float) -> list[str] | None:
    """The fewest columns that leave one row to a moment; None if none do."""
    rows = len(time.codes)
    if len(time.values) >= _MOSTLY * rows:
        return []
    for key in chain(combinations(labels, 1), combinations(labels[:_PAIRED_COLUMNS], 2)):
        firsts, series = roles.combinations([each.codes for each in key])
        is_full = rows >= least_fill * len(firsts) * len(time.values)
        if is_full and len(roles.combinations([time.codes, series])[0]) >= _MOSTLY * rows:
            return [each.name for each in key]
    return None


def _is_log(time: Clue, series: list[str], others: Sequence[Clue]) -> bool:
    """Whether training would ask for `gaps`, were the last column of whole numbers its target."""
    from qgp.core.series.gaps import left_out_zeros  # slow to import, and the client needs none of it

    counts = [each for each in others if each.type == "number" and each.name not in series]
    if not counts:
        return False
    count = counts[-1]
    codes = roles.combinations([np.zeros_like(time.codes), *(c.codes for c in others if c.name in series)])[1]
    moments, y = _in_days(time)[time.codes], count.values[count.codes]
    known = ~np.isnan(moments + y)
    clock = moments[known] if time.type == "datetime" else None
    return left_out_zeros(moments[known], clock, codes[known], y[known]) is not None


def _in_days(time: Clue) -> Floats:
    return time.values / DAY if time.type == "datetime" else time.values


def _is_sorted(column: Clue) -> bool:
    steps = np.diff(column.codes)
    moves = steps[steps != 0]
    return bool(max((moves > 0).mean(), (moves < 0).mean()) >= _MOSTLY)


def _is_regular(time: Clue) -> bool:
    """Whether the moments have a step, as training would find it."""
    from qgp.core.series import find_step  # slow to import, and the client needs none of it

    moments = _in_days(time)[~np.isnan(time.values)]
    step = find_step(moments, moments if time.type == "datetime" else None)
    return step is not None and bool(np.mean(step.count(moments[:-1], moments[1:]) == 1) >= _LEAST_ADJACENT)


def _names_subjects(column: Clue) -> bool:
    """Whether the values repeat, and either the name says so or they are names in blocks of rows."""
    subjects, rows = len(column.values), len(column.codes)
    if not AutoConfig.least_groups <= subjects <= rows / 1.5:
        return False
    if _GROUP_NAME.fullmatch(folded(column.name)):
        return True
    blocks = np.count_nonzero(np.diff(column.codes)) + 1
    return column.type == "category" and subjects >= max(_LEAST_BLOCKS, _MOSTLY * blocks)
