"""Scoring answers against what happened, overall and by group."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, get_args

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.core.distributions import Distribution
from qgp.core.scoring.censored import Scoring
from qgp.core.scoring.kaplan_meier import levels_of
from qgp.core.series import Step
from qgp.errors import InputError
from qgp.models.answers.chunks import level_blocks
from qgp.models.description.weights import dropped_warnings, read_weights
from qgp.tables.notices import Notice, shown
from qgp.tables.parsing.categories import count_levels, reading_order
from qgp.tables.parsing.cells import read_cells
from qgp.tables.parsing.dates import DAY, parse_dates
from qgp.tables.schema.encoder import Encoder
from qgp.tables.schema.features import Feature
from qgp.tables.schema.roles import combinations
from qgp.tables.table import Table, folded

Period = Literal["day", "week", "month", "year"]

_UNITS = {"day": "D", "week": "D", "month": "M", "year": "Y"}


def scored_rows(
    table: Table, target: str, y: Floats, weight: str | None
) -> tuple[Ints, Floats, list[Notice]]:
    """The rows that have a y and a weight, those weights, and a warning about the other rows."""
    missing = np.isnan(y)
    weights = read_weights(table, None if weight is None else table.find(weight, "weight column"), missing)
    kept = np.flatnonzero(weights > 0)
    if not len(kept):
        wanted = f"a value of {shown(target)}" + " and a weight above zero" * (weight is not None)
        raise InputError(f"No row has {wanted}, so there is nothing to evaluate.", "no_outcomes")
    causes = {f"no value of {shown(target)}": missing, "a weight of 0": (weights == 0) & ~missing}
    return kept, weights[kept] / weights.max(), dropped_warnings(causes, weights == 0)


def read_groups(table: Table, by: str | None) -> tuple[list[str | None], Ints]:
    """The values of a column in order, numbers by size and None last, and each row's index among them."""
    if by is None:
        return [None], np.zeros(table.rows, int)
    levels, codes = count_levels(read_cells(table, table.find(by, "by column")))
    order = reading_order(levels)
    values: list[str | None] = [levels[code] for code in order]
    places = np.append(np.argsort(order), len(levels)).astype(int)  # the last is for code -1
    return values + [None] * bool((codes < 0).any()), places[codes]


def read_keys(table: Table, by: str | Sequence[str] | None) -> tuple[list[Any], Ints]:
    """As `read_groups`, for any number of columns. With several, a key is a list of their values."""
    names = [by] if isinstance(by, str) else list(by or ())
    if len(names) < 2:
        return read_groups(table, names[0] if names else None)
    table.require(names)
    columns = [read_groups(table, name) for name in names]
    first, key = combinations([codes for _, codes in columns])
    return [[values[codes[row]] for values, codes in columns] for row in first.tolist()], key


def read_groups_or_periods(
    encoder: Encoder, table: Table, by: str | None, period: Period | None
) -> tuple[list[str | None], Ints]:
    """Dates are read as training read that column, if it had it."""
    if period is None:
        return read_groups(table, by)
    if by is None:
        raise InputError("period groups the dates in a column, so it needs by, that column's name.")
    dates = {folded(each.name): each for each in encoder.features if each.type == "datetime"}
    return read_periods(table.with_missing(encoder.missing), by, period, dates.get(folded(by)))


def read_periods(
    table: Table, by: str, period: Period, trained: Feature | None
) -> tuple[list[str | None], Ints]:
    """As `read_groups`, for the periods that a column's dates lie in, on their own clocks.

    They are written as 2027-01-05, 2027-01 or 2027, and a week as its Monday.
    """
    if period not in get_args(Period):
        raise InputError(f"period is {shown(period)}, but must be one of {', '.join(get_args(Period))}.")
    cells = read_cells(table, table.find(by, "by column"))
    if trained and trained.form:
        times, style = trained.form.read(table, trained.date_style)
    else:
        advice = ". With period, by must name a column of dates"
        times, style = parse_dates(cells, trained.date_style if trained else None, advice)
    if not style.dated:
        raise InputError(f"Column {shown(cells.name)} has times of day, which lie in no {period}.")
    step, dated = Step.of_period(period), ~np.isnan(times.clock)
    days = step.at(step.period(times.clock[dated] / DAY))
    starts = days.astype(np.int64).astype("datetime64[D]").astype(f"datetime64[{_UNITS[period]}]")
    periods, place = np.unique(starts, return_inverse=True)
    group = np.full(table.rows, len(periods))
    group[dated] = place
    values: list[str | None] = periods.astype(str).tolist()
    return values + [None] * (not dated.all()), group


class ScoreSums:
    """Sums of each score over all rows and within each group, so that no array of rows by τ is ever whole.

    chunks: gives the rows' distributions; twice, if some outcomes were not `seen`.
    """

    def __init__(
        self,
        chunks: Callable[[], Iterable[tuple[slice, Distribution]]],
        y: Floats,
        tau: Floats,
        group: Ints | None,
        weight: Floats,
        seen: Bools | None,
    ) -> None:
        levels = None
        if seen is not None:
            levels = np.concatenate([levels_of(each, y[rows], seen[rows]) for rows, each in chunks()])
        # Each group's censoring is estimated apart, so the groups' sums do not add up to the whole.
        labels = [np.zeros(len(y), int), *([] if group is None else [group])]
        self._parts = [_Sums(Scoring(y, weight, each, seen, levels), each, len(tau)) for each in labels]
        for rows, distribution in chunks():
            for part in self._parts:
                np.add.at(part.crps, part.group[rows], part.scoring.crps(rows, distribution))
            for block in level_blocks(len(tau), len(distribution)):
                quantiles = distribution.quantiles(tau[block])
                for part in self._parts:
                    own, scoring = part.group[rows], part.scoring
                    np.add.at(part.pinball[:, block], own, scoring.pinball(rows, quantiles, tau[block]))
                    covered = scoring.coverage(rows, distribution, quantiles, tau[block])
                    np.add.at(part.covered[:, block], own, covered)

    def means(self, group: int | None = None) -> dict[str, Any]:
        """Of one group, or of all rows."""
        return self._parts[0].means(0) if group is None else self._parts[1].means(group)


class _Sums:
    def __init__(self, scoring: Scoring, group: Ints, levels: int) -> None:
        self.scoring, self.group, self._rows = scoring, group, np.bincount(group)
        self.crps = np.zeros(len(self._rows))
        self.pinball, self.covered = np.zeros((2, len(self._rows), levels))

    def means(self, group: int) -> dict[str, Any]:
        weight = self.scoring.weights[group]
        return {
            "rows": int(self._rows[group]),
            "pinball": (self.pinball[group] / weight).tolist(),
            "coverage": (self.covered[group] / weight).tolist(),
            "crps": float(self.crps[group] / weight),
            **self.scoring.reach(group),
        }


class GroupScores(Sequence[dict[str, Any]]):
    """Each group's value and means, made when it is read: as lists, all would take four times the memory."""

    def __init__(self, values: list[str | None], totals: ScoreSums, levels: int) -> None:
        self._values, self._totals = values, totals
        self.size = len(values) * (2 * levels + 2)  # in numbers

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, index: int | slice) -> Any:
        place = range(len(self))[index]
        if isinstance(place, range):
            return [self[each] for each in place]
        return {"value": self._values[place], **self._totals.means(place)}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)
