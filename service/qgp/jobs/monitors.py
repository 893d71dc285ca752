"""The monitor's reports, which are worked out again only when the outcomes or the model have changed."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from cachetools import LRUCache

from qgp.errors import ConflictError, QgpError, UnavailableError
from qgp.jobs.outcomes import OutcomeLog, dropped_warnings
from qgp.jobs.readings import Reading
from qgp.models import Model
from qgp.models.updating.monitor import TESTED_ROWS, Groups, Period, Report, monitor
from qgp.models.updating.sent import groups_of
from qgp.models.updating.tallies import Recent
from qgp.store import outcomes
from qgp.store.cache import RECHECK_SECONDS
from qgp.store.database import Database
from qgp.store.outcomes import View
from qgp.tables.notices import Notice

log = logging.getLogger(__name__)

_REPORTS = 2000  # each takes up to 100 kB


class Monitors:
    """`load` gives the model that a reference meant, with this id. Whatever works out a report blocks."""

    def __init__(self, database: Database, record: OutcomeLog, load: Callable[[str, str], Model]) -> None:
        self._database, self._record, self._load = database, record, load
        self._lock = threading.Lock()  # guards `_reports` and `_watched`
        self._watched: LRUCache[str, tuple[str, float]] = LRUCache(_REPORTS)  # the id, and until when
        self._reports: LRUCache[str, tuple[str, View, Report]] = LRUCache(_REPORTS)  # by reference
        self._scraped: dict[str, Report] = {}
        self._scraping = threading.Lock()

    def report(self, reference: str, model_id: str, view: View | None = None) -> Report:
        """The default one."""
        view = view or self._record.view(reference, model_id)
        with self._lock:
            known = self._reports.get(reference)
        if known and known[:2] == (model_id, view):
            return known[2]
        report = self.detailed(reference, model_id)
        with self._lock:
            self._reports[reference] = model_id, view, report
        return report

    def detailed(
        self,
        reference: str,
        model_id: str,
        last: int | None = None,
        period: Period | None = None,
        by: str | None = None,
    ) -> Report:
        def read(reading: Reading) -> tuple[View, Recent, Groups | None]:
            recent = reading.ledger.recent(reading.scored, rows_read(last, period, by))
            return reading.view, recent, None if by is None else _groups(reading, by, len(recent.rows))

        model = self._load(reference, model_id)
        view, recent, groups = self._record.read(reference, model_id, read)
        report = monitor(model, model_id, recent, last, period, groups)
        return report | {"warnings": report["warnings"] + dropped_warnings(view)}

    def is_due(self, reference: str, model_id: str) -> bool:
        """Whether this is a name that should be watched before it answers."""
        with self._lock:
            known, deadline = self._watched.get(reference, ("", 0))
        return reference != model_id and (known != model_id or time.monotonic() > deadline)

    def expire(self, name: str) -> None:
        with self._lock:
            self._watched.pop(name, None)

    def watch(self, name: str, model_id: str) -> None:
        """Bring a name's `warnings` up to date, if that can be done. Other answers go on meanwhile."""
        with self._lock:
            self._watched[name] = model_id, time.monotonic() + RECHECK_SECONDS
        try:
            with suppress(UnavailableError):
                self.report(name, model_id)
        except Exception as error:  # whatever ails a monitor must not stop an answer, or another's metrics
            _log_failure(model_id, error)

    def warnings(self, name: str, model_id: str) -> list[Notice]:
        """For a name's answers, from its last report."""
        with self._lock:
            known = self._reports.get(name)
        if name == model_id or not known or known[0] != model_id or not known[2]["drift"]:
            return []
        return [Notice(code="drifted", message=known[2]["drift"]["message"])]

    def reports_by_name(self) -> dict[str, Report]:
        """Of the names that have outcomes. A report that cannot be renewed stays as it was.

        Were it to vanish, as when the database is away, an alert on it would end for no reason.
        """
        with self._scraping, suppress(UnavailableError):
            with self._database.connect() as db:
                views = outcomes.views_of_names(db)
            reports = {name: report for name, report in self._scraped.items() if name in views}
            for name, (model_id, view) in views.items():
                try:
                    reports[name] = self.report(name, model_id, view)
                except Exception as error:
                    _log_failure(model_id, error)
            self._scraped = reports
        return self._scraped

    def last_reports(self) -> dict[str, Report]:
        """As `reports_by_name` last gave them."""
        return self._scraped


def rows_read(last: int | None, period: Period | None, by: str | None) -> int | None:
    """How many of the last outcomes a report reads; None for all."""
    if last is None and (period or by is not None):
        return None
    return max(last or 0, TESTED_ROWS)


def _groups(reading: Reading, by: str, count: int) -> Groups:
    """Of the last `count` rows."""
    live = {serial: rows for serial, _, rows in reading.ledger.live()}
    later = np.cumsum([0, *map(len, reversed(live.values()))])
    serials = list(live)[len(live) - int(later.searchsorted(count)) :]
    batches = [(sent, live[serial]) for serial, sent in reading.sent(serials)]
    if batches and all(sent is None for sent, _ in batches):
        detail = "by needs the outcomes' columns, which were not kept (QGP_KEEP_TRAINING_ROWS)."
        raise ConflictError(detail, "no_training_rows")
    values, group = groups_of(batches, by)
    return values, group[len(group) - count :]


def _log_failure(model_id: str, error: Exception) -> None:
    is_unforeseen = not isinstance(error, QgpError)
    log.warning("no monitor", extra={"model_id": model_id, "cause": error}, exc_info=is_unforeseen)
