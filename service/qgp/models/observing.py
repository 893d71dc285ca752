"""A model with a time, and the outcomes that have come since its fit. It answers as a `Model` does."""

from dataclasses import dataclass, fields, replace

import numpy as np

from qgp.core.data import Dataset, Floats
from qgp.core.methods.auto.later import observed
from qgp.models.description.history import History, times_of
from qgp.models.model import Model
from qgp.models.updating.new_rows import NewRows, level_columns
from qgp.models.updating.outcomes import are_past
from qgp.tables.schema.encoder import Encoder


@dataclass(frozen=True)
class ObservedModel(Model):
    """It is never stored, since any process can make it again from the `trained` model and the outcomes.

    Its `history` and its `encoder` have their series too.
    """

    origin: Model
    observed_rows: int

    @property
    def trained(self) -> Model:
        return self.origin

    @property
    def outcomes(self) -> int:
        return self.observed_rows


def observe(model: Model, rows: NewRows) -> Model:
    """A model that forecasts from these rows too. The result does not depend on how rows are batched.

    rows: as `read_batches` gives them, for this model or any from which it was observed.
    A model with no time is returned as it is. One of a constant target only moves its series' ends.
    """
    if model.history is None:
        return model
    rows = rows.take(~are_past(model.trained, rows.x))
    if not len(rows.y):
        return model
    encoder, x = _with_new_series(model.encoder, rows)
    outcomes = Dataset(x, rows.y, rows.weight, encoder.levels, encoder.roles, rows.seen)
    predictor = observed(model.predictor, model.trained.encoder.levels, outcomes) or model.predictor

    own = {field.name: getattr(model, field.name) for field in fields(Model)}
    own |= {
        "encoder": encoder,
        "predictor": predictor,
        "history": _continued(model.history, encoder, x, rows.y),
    }
    return ObservedModel(**own, origin=model.trained, observed_rows=model.outcomes + len(rows.y))


def _with_new_series(encoder: Encoder, rows: NewRows) -> tuple[Encoder, Floats]:
    """An encoder that knows the rows' series, and the rows as it encodes them."""
    x, features = rows.x.copy(), {feature.name: feature for feature in encoder.features}
    places = {feature.name: place for place, feature in level_columns(encoder)}
    for (place, feature), names in zip(level_columns(encoder), rows.new_levels, strict=True):
        is_new = x[:, place] < 0
        if feature.name not in encoder.columns.group:
            position = np.where(is_new, -1, x[:, place])
            x[:, place] = feature.input("level", position, position)
        elif is_new.any():
            codes = {name: code for code, name in enumerate(feature.levels)}
            new = (-1 - x[is_new, place]).astype(int).tolist()
            x[is_new, place] = [codes.setdefault(names[each], len(codes)) for each in new]
            features[feature.name] = replace(feature, levels=tuple(codes), high=len(codes) - 1.0)

    columns = encoder.columns
    if columns.members is not None:
        levels = x[:, [places[name] for name in columns.group]].astype(np.int64)
        members = {tuple(each): code for code, each in enumerate(columns.members.tolist())}
        x[:, encoder.roles.group] = [
            members.setdefault(tuple(each), len(members)) for each in levels.tolist()
        ]
        columns = replace(columns, members=np.array(list(members)))
    return replace(encoder, features=tuple(features.values()), columns=columns), x


def _continued(history: History, encoder: Encoder, x: Floats, y: Floats) -> History:
    """With each series' end moved to its last outcome, and with the outcomes for its chart."""
    roles = encoder.roles
    (time, clock), series = times_of(x, roles), roles.groups(x)
    added = 0, (1 if roles.group is None else encoder.levels[roles.group]) - len(history.last_time)
    last_time, last_clock = (
        np.pad(each, added, constant_values=-np.inf) for each in (history.last_time, history.last_clock)
    )
    np.maximum.at(last_time, series, time)
    is_last = time == last_time[series]
    last_clock[series[is_last]] = clock[is_last]
    if (last_x := history.last_x) is not None:
        last_x = np.pad(last_x, (added, (0, 0)))
        last_x[series[is_last]] = x[is_last]
    # Complex numbers are ordered by their real part and then their imaginary one.
    order = np.lexsort((clock, series))
    places = (history.series + 1j * history.clock).searchsorted((series + 1j * clock)[order], "right")
    return replace(
        history,
        last_time=last_time,
        last_clock=last_clock,
        last_x=last_x,
        series=np.insert(history.series, places, series[order]),
        clock=np.insert(history.clock, places, clock[order]),
        y=np.insert(history.y, places, y[order]),
    )
