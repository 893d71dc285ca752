"""The second half of revision 0004, which needs models and so cannot run in Alembic's transaction.

qgp 0.2.0 stored outcomes as their model encoded them, which no other model can read. The revision sets those
aside in `encoded_rows`. Until they are rewritten, their batch is as one whose cells were not kept.
"""

import datetime as dt
import logging
from collections.abc import Callable

import numpy as np
import sqlalchemy as sa

from qgp.core.data import Floats
from qgp.errors import QgpError, UnavailableError
from qgp.models import Model
from qgp.models.description import Description
from qgp.models.migrations.versions import restored
from qgp.models.packing import unpack
from qgp.models.updating.growth import positions_of
from qgp.models.updating.new_rows import NewRows, level_columns
from qgp.models.updating.outcomes import SCORED, marks_of
from qgp.models.updating.sent import Labels, SentRows
from qgp.models.updating.tallies import stored_tally
from qgp.store import outcomes
from qgp.store.database import Database
from qgp.store.schema import batch_rows, batches, encoded_rows
from qgp.tables.parsing.dates import DAY, iso_text
from qgp.tables.table import Cell

log = logging.getLogger(__name__)


def rewrite(database: Database, load: Callable[[str], tuple[str, Model]]) -> None:
    """One whose model cannot be read stays as it is: the monitor counts it, and an update says it cannot."""
    waiting = sa.select(*batches.c["serial", "owner", "model_id"]).where(
        batches.c.serial.in_(sa.select(encoded_rows.c.serial))
    )
    with database.connect() as db:
        found = db.execute(waiting.order_by(batches.c.serial)).all()
    for serial, owner, model_id in found:
        try:
            _rewrite_batch(database, serial, owner, load(model_id)[1])
        except UnavailableError:
            raise
        except QgpError as error:
            log.debug("outcomes not rewritten", extra={"model_id": model_id, "cause": error})


def _rewrite_batch(database: Database, serial: int, owner: str, model: Model) -> None:
    stored = sa.select(batch_rows.c.scored, encoded_rows.c.inputs).join_from(batch_rows, encoded_rows)
    with database.connect() as db:
        found = db.execute(stored.where(encoded_rows.c.serial == serial)).first()
    if found is None:  # it was purged meanwhile, or another process came first
        return
    rows = restored(NewRows, unpack(found.inputs))
    sent = as_sent(model, rows)
    marks = marks_of(model, sent.table(), sent, rows.x).tobytes()
    tally = stored_tally(np.frombuffer(found.scored, SCORED))
    with database.write() as db:
        if db.execute(encoded_rows.delete().filter_by(serial=serial)).rowcount:
            db.execute(batches.update().filter_by(serial=serial).values(marks=marks, tally=tally))
            db.execute(batch_rows.update().filter_by(serial=serial).values(inputs=sent.to_bytes()))
            outcomes.renew(db, [owner])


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
