"""Outcomes as qgp 0.2.0 stored them: encoded by their model, which no other model could read."""

import datetime as dt

import numpy as np

from qgp.core.data import Floats
from qgp.models.description import Description
from qgp.models.updating.growth import positions_of
from qgp.models.updating.new_rows import NewRows, level_columns
from qgp.models.updating.sent import Labels, SentRows
from qgp.tables.parsing.dates import DAY, iso_text
from qgp.tables.table import Cell


def as_sent(model: Description, rows: NewRows) -> SentRows:
    """Cells that the model reads as these rows."""
    encoder, columns = model.encoder, dict[str, Floats | Labels]()
    for (place, feature), names in zip(level_columns(encoder), rows.new_levels, strict=True):
        codes = rows.x[:, place]
        codes = np.nan_to_num(
            np.where(codes < 0, len(feature.levels) - codes, codes), nan=len(feature.levels)
        )
        columns[feature.name] = Labels([*feature.levels, None, *names], codes.astype(np.int32))
    for feature in (each for each in encoder.features if each.inputs and each.name not in columns):
        position = positions_of(encoder, feature, rows.x)
        if feature.type != "datetime":
            columns[feature.name] = position
            continue
        offsets = position - rows.x[:, encoder.roles.time] * DAY if feature is encoder.time else 0 * position
        with_time = bool(np.nansum(position % DAY) or np.nansum(np.abs(offsets).round()))
        cells: list[Cell] = [
            None
            if np.isnan(clock)
            else iso_text(clock // 1, feature.date_style, with_time) + _suffix(clock, offset)
            for clock, offset in zip(position.tolist(), offsets.tolist(), strict=True)
        ]
        columns[feature.name] = Labels(cells, np.arange(len(cells), dtype=np.int32))
    if model.weight_column is not None:
        columns[model.weight_column] = rows.weight * model.weight_unit
    if event := rows.event or model.event:
        columns[event] = rows.seen.astype(float)
    return SentRows(columns, rows.y, model.target, rows.event).take(np.arange(len(rows.y)))


def _suffix(clock: float, offset: float) -> str:
    """What follows the whole seconds, if anything: their fraction, and the zone."""
    fraction = f"{clock % 1:.3f}"[1:] if 0 < round(clock % 1, 3) < 1 else ""
    zone = dt.timezone(dt.timedelta(minutes=round(offset / 60)))
    return fraction + zone.tzname(None).removeprefix("UTC")
