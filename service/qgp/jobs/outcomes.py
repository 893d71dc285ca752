"""A model's recorded outcomes, between their bytes in the database and the monitor or an update."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import sqlalchemy as sa

from qgp.errors import InputError, LimitError, QgpError, UnavailableError
from qgp.jobs.janitor import HOUR
from qgp.models import Model
from qgp.models.migrations.versions import restored, stamped
from qgp.models.storage.packing import pack, unpack
from qgp.models.updating.monitor import Period, monitor
from qgp.models.updating.outcomes import SCORED, NewRows, Outcomes
from qgp.settings import Settings
from qgp.store import catalog, outcomes
from qgp.store.database import Database
from qgp.store.outcomes import Batch, Extent, Receipt
from qgp.store.record import Idempotency

log = logging.getLogger(__name__)

Report = dict[str, Any]


class OutcomeLog:
    """`load` gives the id and the model behind an id. Every method blocks."""

    def __init__(
        self, settings: Settings, database: Database, load: Callable[[str], tuple[str, Model]]
    ) -> None:
        self._settings, self._database, self._load = settings, database, load
        self._named: dict[str, str] = {}  # each name's model, as the database last said
        self._reports: dict[str, tuple[Extent, Report]] = {}  # of those models
        self._reporting = threading.Lock()

    def replay(self, model_id: str, reference: str, request: Idempotency) -> Receipt | None:
        with self._database.connect() as db:
            return self._replay(db, model_id, reference, request)

    def record(
        self, model_id: str, reference: str, new: Outcomes, request: Idempotency | None = None
    ) -> Receipt:
        """Once this returns, they survive any crash. Past the size limit, they displace the oldest."""
        most, warnings = self._settings.max_outcome_bytes, [dict(each) for each in new.warnings]
        with self._database.connect() as db:
            keeps_rows = self._settings.keep_training_rows and catalog.get(db, model_id).updatable
        batch = Batch(
            len(new.scored), new.scored.tobytes(), pack(stamped(new.rows)) if keeps_rows else None, warnings
        )
        if batch.size > most:
            raise LimitError(
                f"These outcomes take {batch.size:,} bytes, but a model keeps at most {most:,} "
                "(QGP_MAX_OUTCOME_BYTES). Record a sample, and send the whole table to an update."
            )
        self._database.check()  # or outcomes could take the last room on a disk
        with self._database.write() as db:
            if request and (first := self._replay(db, model_id, reference, request)):
                return first
            catalog.get(db, model_id)  # it may have been deleted meanwhile
            if dropped := outcomes.trim(db, model_id, outcomes.extent(db, model_id).size + batch.size - most):
                message = (
                    f"The oldest {dropped:,} outcomes were dropped to stay within QGP_MAX_OUTCOME_BYTES."
                )
                notice = {"code": "outcomes_dropped", "message": message, "count": dropped}
                batch = replace(batch, warnings=[*warnings, notice])
            receipt = outcomes.add(db, model_id, reference, batch, request)
        log.info("outcomes recorded", extra={"model_id": model_id, "rows": batch.rows})
        return receipt

    def extent(self, model_id: str) -> Extent:
        with self._database.connect() as db:
            return outcomes.extent(db, model_id)

    def report(
        self, model_id: str, model: Model, last: int | None = None, period: Period | None = None
    ) -> Report:
        with self._database.connect() as db:
            batches = outcomes.read(db, model_id, "scored", "rows", "recorded_at")
        scored = np.frombuffer(b"".join(each.scored for each in batches), SCORED)
        recorded_at = np.repeat([each.recorded_at for each in batches], [each.rows for each in batches])
        return monitor(model, scored, recorded_at, last, period)

    def reports_by_name(self) -> dict[str, Report]:
        """Of the named models that have outcomes. A report that cannot be renewed stays as it was.

        Were it to vanish, as when the database is away, an alert on it would end for no reason.
        """
        with self._reporting:
            with suppress(UnavailableError):
                self._renew_reports()
            return self.last_reports()

    def last_reports(self) -> dict[str, Report]:
        """As they were last worked out. This asks nothing of the database."""
        reports = self._reports
        return {name: reports[model_id][1] for name, model_id in self._named.items() if model_id in reports}

    def _renew_reports(self) -> None:
        """Only a model whose outcomes have changed is worked out anew."""
        with self._database.connect() as db:
            named = outcomes.of_names(db)
            extents = {model_id: outcomes.extent(db, model_id) for model_id in named.values()}
        reports = {model_id: known for model_id, known in self._reports.items() if model_id in extents}
        for model_id, extent in extents.items():
            if model_id in reports and reports[model_id][0] == extent:
                continue
            try:
                reports[model_id] = extent, self.report(*self._load(model_id))
            except Exception as error:  # whatever ails one model must not take the others' metrics with it
                is_unforeseen = not isinstance(error, QgpError)
                log.warning(
                    "no monitor", extra={"model_id": model_id, "cause": error}, exc_info=is_unforeseen
                )
        self._named, self._reports = named, reports

    def for_update(self, model_id: str) -> list[Outcomes]:
        with self._database.connect() as db:
            batches = [each for each in outcomes.read(db, model_id, "scored", "inputs") if each.inputs]
        if not batches:
            detail = (
                f"Model {model_id} has no recorded outcomes. Record some, or send the new rows as the body."
            )
            raise InputError(detail, "no_outcomes")
        return [
            Outcomes(restored(NewRows, unpack(each.inputs)), np.frombuffer(each.scored, SCORED))
            for each in batches
        ]

    def _replay(
        self, db: sa.Connection, model_id: str, reference: str, request: Idempotency
    ) -> Receipt | None:
        return outcomes.replay(
            db, model_id, reference, request, time.time() - self._settings.idempotency_hours * HOUR
        )
