"""The moments that come next in each series, as cells, and warnings about rows that lie ahead."""

import datetime as dt
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.errors import InputError
from qgp.models.description.history import History, times_of
from qgp.stopping import stoppable
from qgp.tables.limits import Limits
from qgp.tables.notices import Notice, about_rows, counted, listed, shown, so_many
from qgp.tables.parsing.categories import reading_order
from qgp.tables.parsing.dates import DAY
from qgp.tables.parsing.moments import EPOCH
from qgp.tables.schema.encoder import Encoder
from qgp.tables.shapes import from_python
from qgp.tables.table import Cell, cells_of

Columns = dict[str, list[Cell]]


def check_forecastable(encoder: Encoder, history: History | None) -> History:
    if history is None:
        raise InputError("A forecast needs a model that was trained with time; this one was not.", "no_time")
    if history.step is None:
        raise InputError(
            f"The moments in {shown(encoder.columns.time)} are irregular, so none is the next. "
            "Send the moments that you want to quantiles. If the rows are a log, train with sum_to.",
            "irregular_times",
        )
    return history


def chosen_series(encoder: Encoder, groups: Sequence[Any] | None, limits: Limits) -> tuple[Columns, Ints]:
    """The cells and the codes of these groups; by default of all, in the order that a reader expects."""
    names = encoder.columns.group
    if not names:
        if groups is not None:
            raise InputError("The model has no group, so there are no series to choose from.")
        return {}, np.zeros(1, int)
    if groups is None:
        codes = np.arange(encoder.levels[encoder.roles.group].item())
        levels = encoder.columns.levels_of(codes).T
        ranks = [np.argsort(reading_order(each.levels)) for each in encoder.group]
        codes = np.lexsort([rank[level] for rank, level in zip(ranks, levels, strict=True)][::-1])
        return dict(zip(names, encoder.group_cells(codes), strict=True)), codes
    if isinstance(groups, str) or not len(groups):
        raise InputError("groups must list at least one group. Leave it out for all of them.")
    table = from_python([_named(each, names) for each in groups], limits).with_missing(encoder.missing)
    codes = encoder.group_codes(table).astype(int)
    return {name: cells_of(table.column(table.find(name))) for name in names}, codes


def _named(group: Any, names: tuple[str, ...]) -> Mapping[str, Any]:
    if isinstance(group, Mapping):
        return group
    cells = group if isinstance(group, list | tuple | np.ndarray) else [group]
    if len(cells) != len(names):
        raise InputError(f"A group is one value for each of {listed(names)}, but got {len(cells):,}.")
    return dict(zip(names, cells, strict=True))


def next_moments(encoder: Encoder, history: History, series: Ints, steps: int) -> list[Cell]:
    """The `steps` moments after each series' last, one series after another."""
    ends, end_of = np.unique(np.column_stack(history.ends(series)), axis=0, return_inverse=True)
    cells = [
        moment_cells(encoder, history, history.clocks_after(time, clock, steps), clock - time)
        for time, clock in ends.tolist()
    ]
    return [cell for end in end_of.ravel().tolist() for cell in cells[end]]


def moment_cells(encoder: Encoder, history: History, clocks: Floats, offset: float) -> list[Cell]:
    """Cells that the model reads as these clocks, in the zone that is `offset` days ahead of UTC."""
    if encoder.roles.clock is None:
        return [_number(clock) for clock in stoppable(clocks.tolist())]
    seconds, is_utc = (
        round(offset * DAY),
        encoder.time is not None and encoder.time.date_style.offsets == (0,),
    )
    zone = (
        dt.timezone(dt.timedelta(seconds=seconds)) if seconds or (is_utc and not history.is_in_days) else None
    )
    # Days since 1970 are exact to about a microsecond, which must not show in whole seconds.
    digits = 3 if history.mean_gap * DAY >= 0.1 else 6
    counts = (clocks * DAY).round(digits).tolist()
    moments = (EPOCH + dt.timedelta(seconds=each) for each in stoppable(counts))
    try:
        if zone is None and history.is_in_days and not (clocks % 1).any():
            return [moment.date().isoformat() for moment in moments]
        return [moment.replace(tzinfo=zone).isoformat() for moment in moments]
    except OverflowError:
        raise InputError("So many steps would pass the year 9999.") from None


def _number(clock: float) -> Cell:
    number = float(f"{clock:.15g}")
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def ended_warnings(history: History, series: Ints, steps: int) -> list[Notice]:
    """About the rows of a forecast whose series stopped before the table did."""
    behind = history.steps(history.ends(series), history.ends(np.array([-1]))) > 0
    message = (
        f"{int(behind.sum()):,} of the series ended before the table's last moment, so their forecasts start "
        "earlier. If a missing row means a zero, such as no sales, train again with gaps set to zero."
    )
    return [about_rows("ended_series", message, behind.repeat(steps))] if behind.any() else []


def ahead_warnings(
    encoder: Encoder, history: History, x: Floats, checked: int, numbering: Ints | None
) -> list[Notice]:
    """About encoded rows of new series, and those more than the `checked` steps after their series' end."""
    series = encoder.roles.groups(x)
    new, far = series < 0, history.steps(history.ends(series), times_of(x, encoder.roles)) > checked
    concerns = {
        "new_series": (
            new,
            f"{so_many(new, 'are')} of a series that training did not have. With no past to go by, such rows "
            "get the spread of all series, which no forecast has checked.",
        ),
        "beyond_horizon": (
            far,
            f"{so_many(far, 'lie')} more than {counted(checked, 'step')} after the series' last training "
            "row. Forecasts were checked only that far ahead.",
        ),
    }
    return [about_rows(code, text, rows, numbering) for code, (rows, text) in concerns.items() if rows.any()]
