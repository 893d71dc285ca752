"""Every check of a training request, so that a table that cannot be fitted never becomes a job."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from qgp.core import methods
from qgp.core.data import Bools, Floats
from qgp.core.methods import MethodSettings
from qgp.core.state import State, stored
from qgp.errors import InputError
from qgp.models.arguments import check_whole, locate_y, read_y
from qgp.models.versions import restored, stamped
from qgp.tables.cells import spread
from qgp.tables.encoder import Encoder
from qgp.tables.features import Feature
from qgp.tables.inference import infer, is_constant, unit_warnings
from qgp.tables.notices import Notice, about_rows, counted, shown
from qgp.tables.numbers import LARGEST, NumberStyle, read_numbers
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


@dataclass(frozen=True)
class Description:
    """What a model knows before it is fitted.

    sample_x, sample_y: some training rows to plot, (m, features) positions and (m,).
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

    @property
    def features(self) -> tuple[Feature, ...]:
        return self.encoder.features

    def read_target(self, holder: Table, column: str) -> Floats:
        """Observed values of the target (rows,), read as training read them; NaN where missing."""
        return read_y(holder.with_missing(self.encoder.missing), column, self.target_style)[0]


@stored("training_set")
@dataclass(frozen=True)
class TrainingSet(Description):
    """A checked request in numbers alone: x (rows, d), y and weight (rows,), as `Dataset` takes them."""

    x: Floats
    y: Floats
    weight: Floats
    seed: int
    settings: MethodSettings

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
    names, categorical = _feature_names(table, options, roles)

    values, style = read_y(holder, target)
    summaries = check_summaries(holder, target, values)
    weight = _weights(table, weight_column, np.isnan(values))
    warnings = [*table.warnings, *unit_warnings(target, style), *_dropped(target, values, weight)]
    warnings += [*summaries, *numbering_warnings(table)]
    warnings += sentinel_warnings(holder, target, np.where(weight > 0, values, np.nan))
    warnings += _check_bounds(holder, target, np.where(weight > 0, values, np.nan), options)
    kept = np.flatnonzero(weight > 0)
    if len(kept) < MIN_ROWS:
        why = (
            f" with a value of {shown(target)}" + " and a weight above zero" * (weight_column is not None)
            if len(kept) < table.rows
            else ""
        )
        message = f"The table has {counted(len(kept), 'row')}{why}, but a fit needs at least {MIN_ROWS}."
        raise InputError(message, "too_few_rows")
    values, weight = values[kept], np.maximum(weight[kept] / weight.max(), _LIGHTEST)
    if is_constant(values):
        message = f"The target {shown(target)} is {values[0]:.15g} in every row, so every quantile is too."
        warnings.append(Notice(code="constant_target", message=message))

    sample = spread(np.arange(len(kept)), min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(names) + 1))
    features, inputs, sample_x = [], [], []
    table = table.select(kept)
    for name in names:
        found = infer(table, name, name in categorical)
        features.append(found.feature)
        inputs += [found.feature.input(kind, found.position, found.instant) for kind in found.feature.inputs]
        sample_x.append(found.position[sample])
        warnings += found.warnings
    low, high = (np.array([end(x) for x in inputs]) for end in (np.nanmin, np.nanmax))
    encoder = Encoder(tuple(features), low, high, table.missing.texts)
    methods.check(options.method, options.settings, len(kept), encoder.levels)
    return TrainingSet(
        method=options.method,
        target=target,
        rows=len(kept),
        encoder=encoder,
        target_style=style,
        lower=None if options.lower is None else float(options.lower),
        upper=None if options.upper is None else float(options.upper),
        warnings=tuple(warnings),
        sample_x=np.column_stack(sample_x),
        sample_y=values[sample],
        x=np.column_stack(inputs) if inputs else np.empty((len(kept), 0)),
        y=values,
        weight=weight / weight.mean(),
        seed=int(options.seed),
        settings=options.settings,
    )


def _named_columns(options: TrainOptions) -> list[str]:
    lists = [names for names in (options.features, options.categorical) if not isinstance(names, str | None)]
    return [name for name in chain([options.target, options.weight], *lists) if name is not None]


def _feature_names(table: Table, options: TrainOptions, roles: dict[str, str]) -> tuple[list[str], set[str]]:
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
        names = columns(options.features, "features")
    if not names:
        raise InputError("There is no feature: x needs a column besides the target and the weight.")
    return names, set(columns(options.categorical or (), "categorical"))


def _weights(table: Table, column: str | None, unused: Bools) -> Floats:
    """Each row's weight; 0 for the `unused` rows, whatever their cells say."""
    if column is None:
        return np.where(unused, 0.0, 1.0)
    weight = np.where(unused, 0.0, read_numbers(table, column, booleans=True)[0])
    if (wrong := ~(weight >= 0)).any():
        raise table.refusal(int(wrong.argmax()), column, "is not a weight, which is a number from 0 up")
    return weight


def _dropped(target: str, values: Floats, weight: Floats) -> list[Notice]:
    missing = np.isnan(values)
    causes = {f"no value of {shown(target)}": missing, "a weight of 0": (weight == 0) & ~missing}
    parts = [
        f"{counted(int(rows.sum()), 'row')} with {cause}" for cause, rows in causes.items() if rows.any()
    ]
    return [about_rows("dropped_rows", f"Dropped {' and '.join(parts)}.", weight == 0)] if parts else []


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
        f"Some values of {shown(target)} lie {bounds}. They were fitted as they are; answers stay within."
    )
    return [about_rows("outside_bounds", message, outside)] if outside.any() else []
