"""Every check of a training request, so that a table that cannot be fitted never becomes a job."""

from numbers import Real
from typing import Any

import numpy as np

from qgp.core import methods
from qgp.core.data import Bools, Floats, Ints
from qgp.errors import InputError
from qgp.models.description import known
from qgp.models.description.arguments import check_whole, locate_y, read_y
from qgp.models.description.dependent_rows import (
    check_groups,
    check_moments,
    infer_role,
    unplaced_rows,
    with_hour,
    with_members,
)
from qgp.models.description.entries import entries_of, held
from qgp.models.description.events import check_seen, checked_ended, read_seen
from qgp.models.description.identity import is_last, moment_keys, read_ids
from qgp.models.description.weights import dropped_warnings, read_weights
from qgp.models.training.layouts import check_filled_down
from qgp.models.training.options import (
    TrainOptions,
    check_method,
    feature_names,
    in_long_form,
    named_columns,
    role_columns,
)
from qgp.models.training.parts import Parts
from qgp.models.training.placing import Placed, check_log_options, placed
from qgp.models.training.training_set import TrainingSet, fields_of_rows, sample_rows
from qgp.tables.notices import Notice, about_rows, counted, listed, shown, so_many
from qgp.tables.parsing.dates import DAY
from qgp.tables.parsing.numbers import LARGEST
from qgp.tables.parsing.sentinels import sentinel_warnings
from qgp.tables.schema.encoder import Encoder
from qgp.tables.schema.features import Feature
from qgp.tables.schema.inference import Inferred, infer, is_constant, unit_warnings
from qgp.tables.schema.roles import RoleColumns
from qgp.tables.schema.summaries import check_summaries, numbering_warnings
from qgp.tables.table import Table

MIN_ROWS = 5


def prepare(table: Table, y: Any, options: TrainOptions) -> TrainingSet:
    """Type and encode a table, or raise the `InputError` that says why it cannot be fitted."""
    check_whole("seed", options.seed, 0)
    check_log_options(options)
    table, options = in_long_form(table, options)
    table.require(named_columns(options))
    holder, target = locate_y(table, y, options.target)
    parts = Parts(table, {target: "target"} if holder is table else {})
    weight_column = parts.claim_one("weight", options.weight)
    event = parts.claim_one("event", options.event)
    row_id = parts.claim_one("row_id", options.row_id)
    columns = role_columns(options, parts)
    check_method(options.method, columns, event)
    names, categorical = feature_names(table, options, parts, columns)
    known.check_known(columns, options.method, event)
    spare = [name for name in names if name not in parts.fields and name not in categorical]
    columns = with_hour(table, columns, spare, any_times=(options.sum_to or "").upper().startswith("PT"))
    ended = checked_ended(table, event, options.ended)

    values, style = read_y(holder, target)
    summaries = check_summaries(holder, target, values)
    weight = read_weights(table, weight_column, np.isnan(values))
    causes = {f"no value of {shown(target)}": np.isnan(values)}
    causes["a weight of 0"] = (weight == 0) & ~np.isnan(values)
    for name, is_unplaced in unplaced_rows(table, columns, weight > 0).items():
        causes[f"no value of {shown(name)}"], weight[is_unplaced] = is_unplaced, 0
        if name == columns.time:
            check_filled_down(table, name, is_unplaced)
    ids = np.zeros(table.rows, np.uint64)
    if row_id is not None and (weight > 0).any():
        ids[weight > 0] = read_ids(table.select(np.flatnonzero(weight > 0)), row_id)
        causes[f"the same {shown(row_id)} as a later row"] = is_replaced = ~is_last(ids)
        weight[is_replaced] = 0
    warnings = [*table.warnings, *unit_warnings(target, style), *dropped_warnings(causes, weight == 0)]
    warnings += [*summaries, *numbering_warnings(table)]
    warnings += sentinel_warnings(holder, target, np.where(weight > 0, values, np.nan))
    warnings += _check_bounds(holder, target, np.where(weight > 0, values, np.nan), options)
    known.check_accumulated(columns, holder, target, np.where(weight > 0, values, np.nan))
    kept = np.flatnonzero(weight > 0)
    if len(kept) < MIN_ROWS:
        why = f" with a value of {listed([target, *columns.names])}"
        why += " and a weight above zero" * (weight_column is not None)
        why *= len(kept) < table.rows
        message = f"The table has {counted(len(kept), 'row')}{why}, but a fit needs at least {MIN_ROWS}."
        raise InputError(message, "too_few_rows")
    usable, as_sent = table.select(kept), values[kept]
    rows = placed(
        table, kept, as_sent, columns, [name for name in names if name not in columns.names], options
    )
    kept, values, weight = kept[rows.source], rows.y, weight[kept[rows.source]]
    warnings += rows.warnings
    seen = None if event is None else _seen(usable, event, ended, values)
    known.check_enough_amounts(columns, target, values)
    if is_constant(values):
        message = f"The target {shown(target)} is {values[0]:.15g} in every row, so every quantile is too."
        warnings.append(Notice(code="constant_target", message=message))

    sample = sample_rows(len(kept), len(names))
    encoder, x, sample_x, of_features = _encoded(
        table.select(kept), names, categorical, columns, rows, sample
    )
    known.check_ordered(encoder, usable)
    check_groups(x, encoder.roles, columns.group)
    methods.check(options.method, options.settings, len(kept), encoder.levels)
    entries = held(rows.rule, entries_of(encoder, rows.rule, usable, as_sent, row_id)) if rows.rule else None
    has_ids = row_id is not None and not rows.rule  # a log's ids are those of its entries
    has_moments = not has_ids and encoder.roles.time is not None
    return TrainingSet(
        method=options.method,
        target=target,
        target_style=style,
        lower=None if options.lower is None else float(options.lower),
        upper=None if options.upper is None else float(options.upper),
        warnings=(*warnings, *of_features),
        event=event,
        weight_column=weight_column,
        row_id=row_id,
        ids=ids[kept] if has_ids else None,
        ended=ended,
        log=rows.rule,
        entries=entries,
        has_unique_moments=has_moments and bool(np.diff(np.sort(moment_keys(x, encoder.roles))).all()),
        seed=int(options.seed),
        settings=options.settings,
        **fields_of_rows(encoder, x, values, weight, seen, sample_x),
    )


def _encoded(
    table: Table, names: list[str], categorical: set[str], columns: RoleColumns, rows: Placed, sample: Ints
) -> tuple[Encoder, Floats, Floats, list[Notice]]:
    """The encoder, the inputs in the order of its `sources`, the sample's positions, and the warnings."""
    features, inputs, sample_x, warnings = [], [], [], list[Notice]()
    levels, clock = {}, []
    for name in names:
        is_role = name in columns.names
        if name in rows.unused:
            found = Inferred(Feature(name, "ignored"), *np.full((2, table.rows), np.nan))
        elif name == columns.exposure:
            found = known.infer_exposure(table, name)
        elif rows.time and name == columns.time:
            found = rows.time
        else:
            found = infer_role(table, name, columns) if is_role else infer(table, name, name in categorical)
        if name == columns.time:
            check_moments(name, found.instant)
            if found.feature.type == "datetime":
                clock.append(found.position / DAY)
        elif name in columns.group:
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


def _seen(table: Table, event: str, ended: tuple[str, ...], y: Floats) -> Bools | None:
    """None if no row is censored."""
    seen = read_seen(table, event, ended)
    if seen.all():
        return None
    check_seen(seen, y, event)
    return seen


def _check_bounds(holder: Table, target: str, values: Floats, options: TrainOptions) -> list[Notice]:
    for name, bound in (("lower", options.lower), ("upper", options.upper)):
        if bound is not None and not (
            isinstance(bound, Real)
            and abs(bound.item() if isinstance(bound, np.generic) else bound) <= LARGEST
        ):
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
