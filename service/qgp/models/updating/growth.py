"""A training set with rows added or taken out. Its columns keep their types."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.models.training.training_set import TrainingSet, fields_of_rows, sample_rows
from qgp.models.updating.new_rows import NewRows, level_columns
from qgp.tables.parsing.categories import LevelIndex
from qgp.tables.parsing.dates import DAY, Times
from qgp.tables.schema.encoder import Encoder
from qgp.tables.schema.features import Feature, calendar
from qgp.tables.schema.roles import RoleColumns, combinations


def grown(training: TrainingSet, batches: Sequence[NewRows]) -> TrainingSet:
    """The old rows come first. Every new one must have a group, if the model has groups."""
    old, features = training.rows, {feature.name: feature for feature in training.features}
    x = np.concatenate([training.x, *(batch.x for batch in batches)])
    for index, (place, feature) in enumerate(level_columns(training.encoder)):
        new = [(batch.x[:, place], batch.new_levels[index]) for batch in batches]
        of_levels = training.encoder.index_of(feature)
        features[feature.name], x[:, place] = _with_levels(feature, x[:old, place], new, of_levels)
    encoder = replace(training.encoder, features=tuple(features.values()))
    if len(encoder.group) > 1:
        columns, x[:, training.encoder.roles.group] = _with_members(encoder, x)
        encoder = replace(encoder, columns=columns)

    positions = [positions_of(training.encoder, feature, x) for feature in encoder.features]
    widened = [_widened(*pair, old) for pair in zip(encoder.features, positions, strict=True)]
    for feature, position in zip(widened, positions, strict=True):
        if "weekday" in feature.inputs:
            place = encoder.sources.index(((feature.name,), "weekday"))
            x[old:, place] = feature.input("weekday", position[old:], position[old:])

    parts = [as_new_rows(training), *batches]
    y, weight, seen = (
        np.concatenate([getattr(each, name) for each in parts]) for name in ("y", "weight", "seen")
    )
    ids = np.concatenate(
        [np.zeros(len(each.y), np.uint64) if each.ids is None else each.ids for each in parts]
    )
    events = [training.event, *(batch.event for batch in batches if not batch.seen.all())]
    training = replace(training, event=next(filter(None, events), None))
    encoder = replace(encoder, features=tuple(widened))
    return _with_rows(training, encoder, NewRows(x, (), y, weight, seen, ids=ids), positions)


def reduced(training: TrainingSet, kept: Bools) -> TrainingSet:
    """With only these rows. A category, a group or a range that they lack is gone."""
    if kept.all():
        return training
    rows, old, features = as_new_rows(training).take(kept), training.encoder, []
    x = training.x[kept]
    positions = [positions_of(old, feature, x) for feature in old.features]
    for index, (feature, position) in enumerate(zip(old.features, positions, strict=True)):
        is_known = ~np.isnan(position)
        if feature.type == "category" and is_known.any():
            used = np.unique(position[is_known])
            positions[index] = position = np.where(is_known, used.searchsorted(position), np.nan)
            feature = replace(feature, levels=tuple(feature.levels[int(code)] for code in used), typical=0.0)
        if feature.inputs and is_known.any():
            low, high = float(np.nanmin(position)), float(np.nanmax(position))
            typical = min(max(feature.typical, low), high)
            feature = replace(feature, low=low, high=high, typical=typical, has_missing=not is_known.all())
        if feature.type == "category":
            x[:, old.sources.index(((feature.name,), "level"))] = feature.input("level", position, position)
        features.append(feature)
    encoder = replace(old, features=tuple(features))
    if len(encoder.group) > 1:
        no_members = replace(old.columns, members=np.empty((0, len(encoder.group)), np.int64))
        columns, x[:, old.roles.group] = _with_members(replace(encoder, columns=no_members), x)
        encoder = replace(encoder, columns=columns)
    return _with_rows(training, encoder, replace(rows, x=x), positions)


def as_new_rows(training: TrainingSet) -> NewRows:
    """With every level by its name, so that they can be added again after any change."""
    x, categories = training.x.copy(), level_columns(training.encoder)
    for place, feature in categories:
        x[:, place] = np.where(x[:, place] == len(feature.levels), np.nan, -1 - x[:, place])
    seen = np.ones(training.rows, bool) if training.seen is None else training.seen
    levels = tuple(feature.levels for _, feature in categories)
    return NewRows(x, levels, training.y, training.weight, seen, ids=training.ids)


def _with_rows(
    training: TrainingSet, encoder: Encoder, rows: NewRows, positions: list[Floats]
) -> TrainingSet:
    """Here `rows.x` is as `encoder` gives it."""
    low, high = (np.nan_to_num(end.reduce(rows.x)) for end in (np.fmin, np.fmax))
    sample = sample_rows(len(rows.y), len(positions))
    sample_x = np.column_stack([each[sample] for each in positions])
    encoder, weight = replace(encoder, low=low, high=high), training.weight_unit * rows.weight
    ids = rows.ids if rows.ids is not None and rows.ids.any() else None
    return replace(training, ids=ids, **fields_of_rows(encoder, rows.x, rows.y, weight, rows.seen, sample_x))


def _with_levels(
    feature: Feature, old: Floats, new: list[tuple[Floats, tuple[str, ...]]], index: LevelIndex
) -> tuple[Feature, Floats]:
    """A category with its new levels after the old, and the input of all rows. `new` is as in `NewRows`."""
    added: dict[object, tuple[int, str]] = {}
    known = {name: code for code, name in enumerate(feature.levels)}

    def code_of(name: str) -> int:
        if name in known:
            return known[name]
        return added.setdefault(index.key(name), (len(known) + len(added), name))[0]

    positions = [np.where(old == len(feature.levels), np.nan, old)]
    for codes, names in new:
        codes, is_new = codes.copy(), codes < 0
        used, place = np.unique(-1 - codes[is_new].astype(int), return_inverse=True)
        codes[is_new] = np.array([code_of(names[each]) for each in used], int)[place]
        positions.append(codes)
    levels = (*feature.levels, *(name for _, name in added.values()))[: index.most_levels]
    position = np.concatenate(positions)
    position[position >= len(levels)] = np.nan
    feature = replace(
        feature, levels=levels, high=len(levels) - 1.0, has_missing=bool(np.isnan(position).any())
    )
    return feature, feature.input("level", position, position)


def _with_members(encoder: Encoder, x: Floats) -> tuple[RoleColumns, Ints]:
    """For a group of several columns: its members with the new ones after the old, and each row's group."""
    places = {feature.name: place for place, feature in level_columns(encoder)}
    assert encoder.columns.members is not None
    known = len(encoder.columns.members)
    levels = np.r_[
        encoder.columns.members, x[:, [places[name] for name in encoder.columns.group]].astype(np.int64)
    ]
    first, label = combinations(list(levels.T))
    order = np.argsort(first)
    return replace(encoder.columns, members=levels[first[order]]), np.argsort(order)[label[known:]]


def positions_of(encoder: Encoder, feature: Feature, x: Floats) -> Floats:
    """Each row's position in a feature, from its inputs. `encoder` is as it was before the new rows."""
    if not feature.inputs:
        return np.full(len(x), np.nan)
    place = encoder.sources.index(((feature.name,), feature.inputs[0]))
    if feature.inputs == ("present",):
        return np.where(x[:, place] > 0, feature.low, np.nan)
    if feature.type == "category":
        return np.where(x[:, place] == len(feature.levels), np.nan, x[:, place])
    if feature.type == "number":
        return x[:, place]
    if feature.name == encoder.columns.time:
        return np.round(x[:, encoder.roles.clock] * DAY, 3)
    # Only the time keeps its rows' own zones. Another date is shown in the zone of its last one.
    return np.asarray(np.round((x[:, place] - encoder.high[place]) * DAY + feature.high, 3))


def _widened(feature: Feature, position: Floats, old: int) -> Feature:
    """A number or a date whose range and weekdays take in the rows after the `old` ones."""
    if feature.type not in ("number", "datetime"):
        return feature
    known = position[old:][~np.isnan(position[old:])]
    weekdays = calendar("weekday", Times(known, known)).astype(int).tolist() if feature.weekdays else []
    return replace(
        feature,
        low=float(known.min(initial=feature.low)),
        high=float(known.max(initial=feature.high)),
        has_missing=bool(np.isnan(position).any()),
        weekdays=tuple(dict.fromkeys([*feature.weekdays, *weekdays])),
    )
