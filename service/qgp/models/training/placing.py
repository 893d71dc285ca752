"""The training rows in time: their checks, and with `gaps` or `sum_to`, a row for each series and step."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.series import Step
from qgp.core.series.gaps import left_out_zeros
from qgp.core.series.steps import sparse_step
from qgp.errors import InputError
from qgp.models.description.dependent_rows import unplaced_rows
from qgp.models.description.logs import LogRule, grid, pair_keys, sums_at
from qgp.models.description.midnights import check_midnights
from qgp.models.description.strays import check_strays
from qgp.models.training.layouts import check_one_table
from qgp.models.training.options import TrainOptions
from qgp.tables.notices import Notice, about_rows, counted, listed, shown, so_many
from qgp.tables.parsing.cells import check_cells
from qgp.tables.parsing.dates import DAY
from qgp.tables.schema.inference import Inferred, at_moments, infer_group, infer_time
from qgp.tables.schema.roles import RoleColumns, combinations
from qgp.tables.table import Table


@dataclass(frozen=True)
class Timed:
    """Rows of a table, with their time as it was `found`, and as the inputs `time` and `clock` have it."""

    table: Table
    found: Inferred
    series: Ints
    time: Floats
    clock: Floats

    @classmethod
    def of(cls, table: Table, columns: RoleColumns) -> "Timed":
        found = infer_time(table, str(columns.time), columns.time_parts)
        levels = [infer_group(table, name).position.astype(np.int64) for name in columns.group]
        series = combinations(levels)[1] if len(levels) > 1 else [*levels, np.zeros(table.rows, np.int64)][0]
        unit = DAY if found.feature.type == "datetime" else 1.0
        return cls(table, found, series, found.instant / unit, found.position / unit)

    @property
    def dated(self) -> bool:
        return self.found.feature.type == "datetime"

    @property
    def moments(self) -> tuple[Floats, Floats | None]:
        """As `find_step` takes them."""
        return self.time, self.clock if self.dated else None


@dataclass(frozen=True)
class Placed:
    """The rows to fit. Each has its other cells from the row `source` of the usable ones.

    unused: the features that a sum has no one value of.
    """

    source: Ints
    y: Floats
    time: Inferred | None = None
    rule: LogRule | None = None
    unused: tuple[str, ...] = ()
    warnings: tuple[Notice, ...] = ()


def check_log_options(options: TrainOptions) -> None:
    if options.gaps not in (None, "zero", "unknown"):
        raise InputError(f"gaps is {shown(options.gaps)}, but must be 'zero' or 'unknown'.")
    if options.sum_to is not None and not (
        isinstance(options.sum_to, str) and Step.of_duration(options.sum_to)
    ):
        raise InputError(
            f"sum_to is {shown(options.sum_to)}, but must be a step such as PT1H, P1D, P1W or P1M."
        )
    option = "sum_to" if options.sum_to else "gaps"
    if (options.gaps or options.sum_to) and options.time is None:
        raise InputError(
            f"{option} is about steps of time, so it needs time, the column that orders the rows."
        )
    if options.event is not None and (options.sum_to or options.gaps == "zero"):
        raise InputError(f"{option} makes a y for each step, which cannot be censored. Leave out event.")
    if options.weight is not None and options.sum_to:
        raise InputError("sum_to adds rows up, so they cannot have a weight each. Leave out weight.")


def placed(
    table: Table, kept: Ints, y: Floats, columns: RoleColumns, others: list[str], options: TrainOptions
) -> Placed:
    """Of the table's `kept` rows, which have these y. `others` are the features but for time and group."""
    if columns.time is None:
        return Placed(np.arange(len(y)), y)
    rows = Timed.of(table.select(kept), columns)
    check_strays(rows.table, rows.found.feature.name, rows.time, rows.dated)
    check_one_table(table, kept, rows.found.feature.name, rows.series, rows.time)
    # A sum over a day or more rightly goes by the date as it is written, such as a bar's night of trading.
    if rows.dated and (options.sum_to or "PT").upper().startswith("PT"):
        check_midnights(rows.table, rows.found.feature.name, rows.series, rows.clock)
    if options.sum_to:
        return _summed(rows, y, others, options)
    if options.gaps == "zero":
        return _with_zeros(rows, y, others, _written(table, kept, rows, columns))
    if options.gaps is None and options.event is None and left_out_zeros(*rows.moments, rows.series, y):
        written = _written(table, kept, rows, columns)
        _check_no_zeros_left_out(written, np.r_[y, np.full(len(written.time) - len(y), y.max())])
    return Placed(np.arange(len(y)), y, rows.found)


def _written(table: Table, kept: Ints, rows: Timed, columns: RoleColumns) -> Timed:
    """The `rows`, and after them the dropped ones of their series. A row with no y is unknown, and no gap."""
    is_dropped = ~np.isin(np.arange(table.rows), kept)
    with suppress(InputError):  # nothing else reads a dropped row's cells
        for is_unplaced in unplaced_rows(table, columns, is_dropped).values():
            is_dropped &= ~is_unplaced
    with suppress(InputError):
        both = Timed.of(table.select(np.r_[kept, np.flatnonzero(is_dropped)]), columns)
        code = np.full(both.series.max() + 1, -1)
        code[both.series[: len(kept)]] = rows.series
        own = np.flatnonzero(code[both.series] >= 0)
        return Timed(
            both.table.select(own), rows.found, code[both.series[own]], both.time[own], both.clock[own]
        )
    return rows


def _check_no_zeros_left_out(rows: Timed, y: Floats) -> None:
    if not (found := left_out_zeros(*rows.moments, rows.series, y)):
        return
    step, share = found
    zero = "gaps to zero"
    if _twice(rows, step.place(step.axis(*rows.moments))) is not None and rows.dated:
        zero = f"sum_to to {step.describe(True)}, which also adds up the rows of one step"
    raise InputError(
        f"The target is a count that is never 0, and {share:.0%} of the steps of {step.describe(rows.dated)} "
        f"have no row. If there was nothing to count then, as in a log of sales, set {zero}. "
        "If those steps were not seen, set gaps to unknown.",
        "needs_gaps",
    )


def _with_zeros(rows: Timed, y: Floats, others: list[str], written: Timed) -> Placed:
    name = rows.found.feature.name
    if (step := sparse_step(*rows.moments)) is None:
        raise InputError(
            f"The moments in {shown(name)} are irregular, so gaps cannot tell which have no row. "
            "To add the rows up to a step, set sum_to, as in P1D.",
            "irregular_times",
        )
    rule = LogRule(step, sums=False, zeros=True)
    places = rule.places(rows.time, rows.clock)
    if (row := _twice(rows, places)) is not None:
        advice = f"To add such rows up, set sum_to to {step.describe(True)}" if rows.dated else "Add them up"
        complaint = "is the moment of another row too, but gaps=zero needs one row to a series and step"
        raise rows.table.refusal(row, name, f"{complaint}. {advice}; or name the series' columns in group")
    series, wanted = _all_steps(rows, places, int(places.min()), int(places.max()) + 1)
    taken = pair_keys(written.series, rule.places(written.time, written.clock))
    is_empty = ~np.isin(pair_keys(series, wanted), taken)
    series, wanted = series[is_empty], wanted[is_empty]
    time, clock = rule.moments(wanted, rows.time, rows.clock)
    source = np.r_[np.arange(len(y)), _latest(rows, places, series, wanted)]
    found = _time_at(rows, source, np.r_[rows.time, time], np.r_[rows.clock, clock], summed=False)
    warnings = []
    if len(series) and (varying := _varying(rows, others)):
        message = f"A step with no row has the {listed(varying)} of its series' row before."
        warnings.append(Notice(code="carried_forward", message=message, count=len(series)))
    return Placed(source, np.r_[y, np.zeros(len(series))], found, rule, (), tuple(warnings))


def _summed(rows: Timed, y: Floats, others: list[str], options: TrainOptions) -> Placed:
    name, step = rows.found.feature.name, Step.of_duration(str(options.sum_to))
    assert step is not None
    if not rows.dated:
        raise InputError(
            f"sum_to needs dates, but the time column {shown(name)} holds numbers.", "invalid_time"
        )
    rule = LogRule.of_sums(step, options.gaps != "unknown", rows.time, rows.clock)
    rule = replace(rule, keyed=_twice(rows, np.unique(rows.time, return_inverse=True)[1]) is None)
    if rule.grain and rule.grain.mean_length > 1.1 * step.mean_length:  # months differ by less
        raise InputError(
            f"sum_to is {options.sum_to}, but the rows come in steps of {rule.grain.describe(True)}."
        )
    places, moments = rule.places(rows.time, rows.clock), step.axis(rows.time, rows.clock)
    start, stop = rule.whole(float(moments.min()), float(moments.max()))
    series, wanted = _all_steps(rows, places, start, stop)
    keys = pair_keys(rows.series, places)
    if not rule.zeros:
        is_seen = np.isin(pair_keys(series, wanted), keys)
        series, wanted = series[is_seen], wanted[is_seen]
    if len(np.unique(wanted)) < 2:
        message = f"The rows cover {counted(len(np.unique(wanted)), 'whole step')} of {options.sum_to}"
        raise InputError(
            f"{message}, which is too few to fit. Set sum_to to a shorter one.", "too_few_moments"
        )
    source = _latest(rows, places, series, wanted)
    found = _time_at(rows, source, *rule.moments(wanted, rows.time, rows.clock), summed=True)

    unused, warnings = _varying(rows, others), []
    if unused and options.features is not None:
        raise InputError(
            f"A sum has no one value of {listed(unused)}. Leave it out of features, or add it to group."
        )
    if unused:
        message = f"The rows that are added up differ in {listed(unused)}, which the model does not use."
        warnings.append(Notice(code="ignored_column", message=message))
    for is_partial, end, fate in (
        (places < start, "first", "left out"),
        (places >= stop, "last", "held back until outcomes complete it, and forecast starts with that step"),
    ):
        if is_partial.any():
            message = f"{so_many(is_partial, 'lie')} in a {end} step that is only partly seen. It is {fate}."
            warnings.append(about_rows("partial_step", message, is_partial, rows.table.selected))
    return Placed(
        source, sums_at(pair_keys(series, wanted), keys, y), found, rule, tuple(unused), tuple(warnings)
    )


def _first_places(rows: Timed, places: Ints) -> Ints:
    """Of each series."""
    first = np.full(rows.series.max() + 1, places.max())
    np.minimum.at(first, rows.series, places)
    return first


def _all_steps(rows: Timed, places: Ints, start: int, stop: int) -> tuple[Ints, Ints]:
    first = _first_places(rows, places).clip(min=start)
    count, limits = int((stop - first).clip(min=0).sum()), rows.table.limits
    if count > limits.max_rows:
        raise limits.exceeded("max_rows", f"With a row for each series and step, the table has {count:,}")
    limits.check_shape(count, len(rows.table.columns))
    return grid(first, np.arange(start, stop))


def _latest(rows: Timed, places: Ints, series: Ints, wanted: Ints) -> Ints:
    """For each of these series and places, its last row up to there."""
    keys = pair_keys(rows.series, places)
    order = np.argsort(keys, kind="stable")
    return order[keys[order].searchsorted(pair_keys(series, wanted), "right") - 1]


def _time_at(rows: Timed, source: Ints, time: Floats, clock: Floats, summed: bool) -> Inferred:
    feature = rows.found.feature
    feature = replace(feature, date_style=replace(feature.date_style, summed=summed))
    position, instant = (np.round(each * DAY, 3) if rows.dated else each for each in (clock, time))
    return at_moments(rows.table.select(source), feature, position, instant)


def _twice(rows: Timed, places: Ints) -> int | None:
    """The first row whose series and step an earlier one has."""
    is_again = np.ones(len(places), bool)
    is_again[np.unique(pair_keys(rows.series, places), return_index=True)[1]] = False
    return int(is_again.argmax()) if is_again.any() else None


def _varying(rows: Timed, names: list[str]) -> list[str]:
    """The columns that have several values within some series."""
    count = rows.series.max() + 1
    return [
        name
        for name in names
        if len(combinations([rows.series, check_cells(rows.table, name).codes])[0]) > count
    ]
