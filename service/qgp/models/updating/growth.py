"""A training set with new rows added. Its columns keep their types, and its categories their codes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.models.training.training_set import TrainingSet, fields_of_rows, sample_rows
from qgp.models.updating.outcomes import NewRows, level_columns
from qgp.tables.parsing.categories import meaning
from qgp.tables.parsing.dates import DAY, Times
from qgp.tables.schema.encoder import Encoder
from qgp.tables.schema.features import Feature, calendar
from qgp.tables.schema.inference import MAX_LEVELS
from qgp.tables.schema.roles import RoleColumns, combinations


def has_group(encoder: Encoder, rows: NewRows) -> Bools:
    """Which rows name their group, as every training row must."""
    places = [place for place, feature in level_columns(encoder) if feature.name in encoder.columns.group]
    return np.asarray(~np.isnan(rows.x[:, places]).any(axis=1))


def grown(training: TrainingSet, batches: Sequence[NewRows]) -> TrainingSet:
    """The old rows come first. Every new one must have a group, if the model has groups."""
    old, features = training.rows, {feature.name: feature for feature in training.features}
    x = np.concatenate([training.x, *(batch.x for batch in batches)])
    for index, (place, feature) in enumerate(level_columns(training.encoder)):
        new = [(batch.x[:, place], batch.new_levels[index]) for batch in batches]
        is_group = feature.name in training.encoder.columns.group
        features[feature.name], x[:, place] = _with_levels(feature, x[:old, place], new, is_group)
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
    encoder = replace(encoder, features=tuple(widened), low=np.nanmin(x, axis=0), high=np.nanmax(x, axis=0))

    y = np.concatenate([training.y, *(batch.y for batch in batches)])
    weight = np.concatenate([training.weight, *(batch.weight for batch in batches)])
    seen = np.concatenate(
        [np.ones(old, bool) if training.seen is None else training.seen, *(b.seen for b in batches)]
    )
    events = [training.event, *(batch.event for batch in batches if not batch.seen.all())]
    sample = sample_rows(len(y), len(widened))
    sample_x = np.column_stack([each[sample] for each in positions])
    of_rows = fields_of_rows(encoder, x, y, training.weight_unit * weight, seen, sample_x)
    return replace(training, event=next(filter(None, events), None), **of_rows)


def _with_levels(
    feature: Feature, old: Floats, new: list[tuple[Floats, tuple[str, ...]]], is_group: bool
) -> tuple[Feature, Floats]:
    """A category with its new levels after the old, and the input of all rows. `new` is as in `NewRows`."""
    added: dict[object, tuple[int, str]] = {}
    key = str if is_group else meaning  # groups are told apart by their spelling
    positions = [np.where(old == len(feature.levels), np.nan, old)]
    for codes, names in new:
        codes, is_new = codes.copy(), codes < 0
        used, place = np.unique(-1 - codes[is_new].astype(int), return_inverse=True)
        found = [added.setdefault(key(names[each]), (len(added), names[each]))[0] for each in used]
        codes[is_new] = len(feature.levels) + np.array(found, int)[place]
        positions.append(codes)
    levels = (*feature.levels, *(name for _, name in added.values()))[: None if is_group else MAX_LEVELS]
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
