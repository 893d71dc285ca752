"""Rewriting the outcomes of qgp 0.2.0. That takes their models, which a database's migration cannot reach."""

import logging
from collections.abc import Callable

import numpy as np

from qgp.errors import QgpError, UnavailableError
from qgp.models import Model
from qgp.models.migrations.versions import restored
from qgp.models.packing import unpack
from qgp.models.updating.new_rows import NewRows
from qgp.models.updating.outcomes import MARKS, SCORED, marks_of
from qgp.models.updating.released import as_sent
from qgp.models.updating.tallies import tally_of
from qgp.store import outcomes
from qgp.store.database import Database

log = logging.getLogger(__name__)


def rewrite_outcomes(database: Database, load: Callable[[str], tuple[str, Model]]) -> None:
    """One whose model cannot be read stays as it is: the monitor counts it, and an update says it cannot."""
    with database.connect() as db:
        batches = outcomes.released(db)
    for serial, owner, model_id in batches:
        with database.connect() as db:
            found = [row[1] for name in ("scored", "inputs") for row in outcomes.read(db, name, [serial])]
        if len(found) < 2:  # purged meanwhile
            continue
        scored, inputs = np.frombuffer(found[0], SCORED), None
        marks = np.zeros(len(scored), MARKS)
        try:
            if found[1] is not None:
                model, rows = load(model_id)[1], restored(NewRows, unpack(found[1]))
                sent = as_sent(model, rows)
                inputs, marks = sent.to_bytes(), marks_of(model, sent.table(), sent, rows.x)
        except UnavailableError:
            raise
        except QgpError as error:
            log.debug("outcomes not rewritten", extra={"model_id": model_id, "cause": error})
            continue
        with database.write() as db:
            tally = tally_of(scored).astype("<f8").tobytes()
            outcomes.rewrite(db, serial, owner, inputs, marks=marks.tobytes(), tally=tally)
