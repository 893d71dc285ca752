"""Every check of a training request, so that a table that cannot be fitted never becomes a job."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from qgp.core import methods
from qgp.core.censoring.scoring import follow_up
from qgp.core.data import Bools, Floats, Ints
from qgp.core.methods import MethodSettings
from qgp.core.state import State, stored
from qgp.errors import InputError
from qgp.models.arguments import check_whole, locate_y, read_y
from qgp.models.dependent_rows import (
    check_groups,
    check_moments,
    find_roles,
    infer_role,
    unplaced_rows,
    with_members,
)
from qgp.models.events import check_seen, check_takes_event, read_seen
from qgp.models.history import History
from qgp.models.versions import restored, stamped
from qgp.tables.cells import spread
from qgp.tables.dates import DAY
from qgp.tables.encoder import Encoder
from qgp.tables.features import Feature
from qgp.tables.inference import infer, is_constant, unit_warnings
from qgp.tables.notices import Notice, about_rows, counted, listed, shown, so_many
from qgp.tables.numbers import LARGEST, NumberStyle, read_numbers
from qgp.tables.roles import RoleColumns
from qgp.tables.sentinels import sentinel_warnings
from qgp.tables.summaries import check_summaries, numbering_warnings
from qgp.tables.table import Table

MIN_ROWS = 5
_SAMPLE_ROWS = 1000
_SAMPLE_CELLS = 100_000
_LIGHTEST = 1e-9  # of the heaviest weight; a row below it has no say, and would only strain the solvers


@dataclass(frozen=True)
class TrainOptions:
    """The fields of a training request, apart from x and y."""

    target: str | None = None
    method: str = "auto"
    features: Sequence[str] | None = None
    categorical: Sequence[str] | None = ()
    lower: float | None = None
    upper: float | None = None
    weight: str | None = None
    seed: int = 0
    settings: MethodSettings = field(default_factory=MethodSettings)
    time: str | None = None
    group: str | Sequence[str] | None = None
    horizon: int | None = None
    event: str | None = None


@dataclass(frozen=True)
class Description:
    """What a model knows before it is fitted.

    sample_x, sample_y: some training rows to plot, (m, features) positions and (m,).
    history: that of a model with a time.
    event: the column that said which outcomes were seen.
    sample_seen, follow_up: if some were not: which of the sample's were, and the y past which hardly any
        row was followed, if there is one.
    weight_column, weight_unit: the column of weights, and their mean as they were given.
    """

    method: str
    target: str
    rows: int
    encoder: Encoder
    target_style: NumberStyle
    lower: float | None
    upper: float | None
    warnings: tuple[Notice, ...]
    sample_x: Floats
    sample_y: Floats
    history: History | None = field(default=None, kw_only=True)
    event: str | None = field(default=None, kw_only=True)
    sample_seen: Bools | None = field(default=None, kw_only=True)
    follow_up: float | None = field(default=None, kw_only=True)
    weight_column: str | None = field(default=None, kw_only=True)
    weight_unit: float = field(default=1.0, kw_only=True)

    @property
    def features(self) -> tuple[Feature, ...]:
        return self.encoder.features

    def summary(self) -> dict[str, Any]:
        """The fields of the model's record that are known before the fit, as JSON values."""
        columns, dated = self.encoder.columns, self.encoder.roles.clock is not None
        return {
            "method": self.method,
            "rows": self.rows,
            "target": self.target,
            "features": [feature.describe() for feature in self.features],
            "warnings": [dict(warning) for warning in self.warnings],
            "time": columns.time,
            "group": list(columns.group) or None,
            "horizon": columns.horizon,
            "event": self.event,
            "step": self.history.describe_step(dated) if self.history else None,
        }

    def read_target(self, holder: Table, column: str) -> Floats:
        """Observed values of the target (rows,), read as training read them; NaN where missing."""
        return read_y(holder.with_missing(self.encoder.missing), column, self.target_style)[0]

    def read_event(self, table: Table, column: str | None = None) -> tuple[Bools | None, list[Notice]]:
        """Which of these rows' outcomes were seen; None if all were. By default, from training's column."""
        if column is None and self.event is not None and not table.has(self.event):
            message = (
                f"The model was trained with the event column {shown(self.event)}, which the table lacks, so "
                "every y is taken as seen. If some are censored, name their column in event."
            )
            return None, [Notice(code="no_event", message=message)]
        if (column := self.event if column is None else column) is None:
            return None, []
        seen = read_seen(table, table.find(column, "event column"))
        return None if seen.all() else seen, []


@stored("training_set")
@dataclass(frozen=True)
class TrainingSet(Description):
    """A checked request in numbers alone: x (rows, d), y, weight and seen (rows,), as in `Dataset`."""

    x: Floats
    y: Floats
    weight: Floats
    seed: int
    settings: MethodSettings
    seen: Bools | None = None

    def to_state(self) -> State:
        return stamped(self)

    @classmethod
    def from_state(cls, state: State) -> "TrainingSet":
        return restored(cls, state)


def prepare(table: Table, y: Any, options: TrainOptions) -> TrainingSet:
    """Type and encode a table, or raise the `InputError` that says why it cannot be fitted."""
    check_whole("seed", options.seed, 0)
    table.require(_named_columns(options))
    holder, target = locate_y(table, y, options.target)
    weight_column = None if options.weight is None else table.find(options.weight, "weight column")
    roles = {target: "the target"} if holder is table else {}
    if weight_column in roles:
        raise InputError(f"Column {shown(target)} cannot be both the target and the weight.")
    if weight_column is not None:
        roles[weight_column] = "the weight"
    event = _event_column(table, options, roles)
    if event is not None:
        roles[event] = "the event"
    columns = find_roles(table, options.time, options.group, options.horizon, roles)
    if columns.names and options.method in methods.METHODS and options.method != "auto":
        asked = "time" if columns.time is not None else "group"
        raise InputError(f"{asked} needs method auto: {options.method} takes rows to be independent.")
    names, categorical = _feature_names(table, options, roles, columns)

    values, style = read_y(holder, target)
    summaries = check_summaries(holder, target, values)
    weight = read_weights(table, weight_column, np.isnan(values))
    causes = {f"no value of {shown(target)}": np.isnan(values)}
    causes["a weight of 0"] = (weight == 0) & ~np.isnan(values)
    for name, rows in unplaced_rows(table, columns, weight > 0).items():
        causes[f"no value of {shown(name)}"], weight[rows] = rows, 0
    warnings = [*table.warnings, *unit_warnings(target, style), *dropped_warnings(causes, weight == 0)]
    warnings += [*summaries, *numbering_warnings(table)]
    warnings += sentinel_warnings(holder, target, np.where(weight > 0, values, np.nan))
    warnings += _check_bounds(holder, target, np.where(weight > 0, values, np.nan), options)
    kept = np.flatnonzero(weight > 0)
    if len(kept) < MIN_ROWS:
        why = f" with a value of {listed([target, *columns.names])}"
        why += " and a weight above zero" * (weight_column is not None)
        why *= len(kept) < table.rows
        message = f"The table has {counted(len(kept), 'row')}{why}, but a fit needs at least {MIN_ROWS}."
        raise InputError(message, "too_few_rows")
    weight_unit = float(weight.max() * np.mean(weight[kept] / weight.max()))
    values, weight = values[kept], np.maximum(weight[kept] / weight.max(), _LIGHTEST)
    seen = None if event is None else _seen(table.select(kept), event, values)
    limit = np.inf if seen is None else follow_up(values, seen, weight)[0]
    if is_constant(values):
        message = f"The target {shown(target)} is {values[0]:.15g} in every row, so every quantile is too."
        warnings.append(Notice(code="constant_target", message=message))

    sample = spread(np.arange(len(kept)), min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(names) + 1))
    encoder, x, sample_x, of_features = _encoded(table.select(kept), names, categorical, columns, sample)
    check_groups(x, encoder.roles, columns.group)
    methods.check(options.method, options.settings, len(kept), encoder.levels)
    return TrainingSet(
        method=options.method,
        target=target,
        rows=len(kept),
        encoder=encoder,
        target_style=style,
        lower=None if options.lower is None else float(options.lower),
        upper=None if options.upper is None else float(options.upper),
        warnings=(*warnings, *of_features),
        sample_x=sample_x,
        sample_y=values[sample],
        history=None if columns.time is None else History.of(x, values, encoder.roles),
        event=event,
        sample_seen=None if seen is None else seen[sample],
        follow_up=limit if np.isfinite(limit) else None,
        weight_column=weight_column,
        weight_unit=weight_unit,
        x=x,
        y=values,
        weight=weight / weight.mean(),
        seed=int(options.seed),
        settings=options.settings,
        seen=seen,
    )


def _encoded(
    table: Table, names: list[str], categorical: set[str], columns: RoleColumns, sample: Ints
) -> tuple[Encoder, Floats, Floats, list[Notice]]:
    """The encoder, the inputs in the order of its `sources`, the sample's positions, and the warnings."""
    features, inputs, sample_x, warnings = [], [], [], list[Notice]()
    levels, clock = {}, []
    for name in names:
        is_role = name in columns.names
        found = infer_role(table, name, columns) if is_role else infer(table, name, name in categorical)
        if name == columns.time:
            check_moments(name, found.instant)
            if found.feature.type == "datetime":
                clock.append(found.position / DAY)
        elif is_role:
            levels[name] = found.position
        features.append(found.feature)
        inputs += [found.feature.input(kind, found.position, found.instant) for kind in found.feature.inputs]
        sample_x.append(found.position[sample])
        warnings += found.warnings
    if len(levels) > 1:
        columns, groups = with_members(columns, [levels[name] for name in columns.group])
        inputs.append(groups.astype(float))
    inputs += clock
    low, high = (np.array([end(x) for x in inputs]) for end in (np.nanmin, np.nanmax))
    encoder = Encoder(tuple(features), low, high, table.missing.texts, columns)
    x = np.column_stack(inputs) if inputs else np.empty((table.rows, 0))
    return encoder, x, np.column_stack(sample_x), warnings


def _named_columns(options: TrainOptions) -> list[str]:
    lists = [names for names in (options.features, options.categorical) if not isinstance(names, str | None)]
    lists.append([options.group] if isinstance(options.group, str) else options.group or ())
    return [
        name
        for name in chain([options.target, options.weight, options.event, options.time], *lists)
        if name is not None
    ]


def _feature_names(
    table: Table, options: TrainOptions, roles: dict[str, str], always: RoleColumns
) -> tuple[list[str], set[str]]:
    """The columns to use, in the order asked, and those among them to treat as categories."""

    def columns(asked: Sequence[str], option: str) -> list[str]:
        if isinstance(asked, str):
            raise InputError(f"{option} is {shown(asked)}, but must be a list of column names.")
        found = dict.fromkeys(table.find(name, f"{option} column") for name in asked)
        for name in found.keys() & roles.keys():
            raise InputError(f"Column {shown(name)} is {roles[name]}, so it cannot be listed in {option}.")
        if len(found) < len(asked):
            raise InputError(f"{option} names a column twice.")
        return list(found)

    if options.features is None:
        names = [name for name in table.names if name not in roles]
    else:
        names = list(dict.fromkeys([*columns(options.features, "features"), *always.names]))
    if not names:
        raise InputError("There is no feature: the table needs a column besides the target and the weight.")
    categorical = set(columns(options.categorical or (), "categorical"))
    if always.time in categorical:
        raise InputError(f"Column {shown(always.time)} is the time, so it cannot be listed in categorical.")
    return names, categorical


def _event_column(table: Table, options: TrainOptions, roles: dict[str, str]) -> str | None:
    if options.event is None:
        return None
    if options.method in methods.METHODS:  # any other gets its own error
        check_takes_event(options.method)
    event = table.find(options.event, "event column")
    if event in roles:
        raise InputError(f"Column {shown(event)} cannot be both {roles[event]} and the event.")
    return event


def _seen(table: Table, event: str, y: Floats) -> Bools | None:
    """None if no row is censored."""
    seen = read_seen(table, event)
    if seen.all():
        return None
    check_seen(seen, y, event)
    return seen


def read_weights(table: Table, column: str | None, unused: Bools) -> Floats:
    """Each row's weight; 0 for the `unused` rows, whatever their cells say."""
    if column is None:
        return np.where(unused, 0.0, 1.0)
    weight = np.where(unused, 0.0, read_numbers(table, column, booleans=True)[0])
    if (wrong := ~(weight >= 0)).any():
        raise table.refusal(int(wrong.argmax()), column, "is not a weight, which is a number from 0 up")
    return weight


def dropped_warnings(causes: dict[str, Bools], dropped: Bools) -> list[Notice]:
    parts = [
        f"{counted(int(rows.sum()), 'row')} with {cause}" for cause, rows in causes.items() if rows.any()
    ]
    return [about_rows("dropped_rows", f"Dropped {' and '.join(parts)}.", dropped)] if parts else []


def _check_bounds(holder: Table, target: str, values: Floats, options: TrainOptions) -> list[Notice]:
    for name, bound in (("lower", options.lower), ("upper", options.upper)):
        if bound is not None and not (isinstance(bound, Real) and abs(bound) <= LARGEST):
            raise InputError(f"{name} is {shown(bound)}, but must be a number within ±{LARGEST:g}.")
    lower = -np.inf if options.lower is None else options.lower
    upper = np.inf if options.upper is None else options.upper
    if lower >= upper:
        raise InputError(f"lower is {lower:g}, but must be below upper, which is {upper:g}.")
    outside = (values < lower) | (values > upper)
    bounds = f"outside the bounds (lower {lower:g}, upper {upper:g})"
    if 2 * outside.sum() > np.isfinite(values).sum():
        raise holder.refusal(int(outside.argmax()), target, f"lies {bounds}, like most of the column")
    message = (
        f"{so_many(outside, 'have')} a value of {shown(target)} {bounds}. "
        "Such values were fitted as they are; answers stay within."
    )
    return [about_rows("outside_bounds", message, outside)] if outside.any() else []
