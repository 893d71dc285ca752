"""This process's ledgers, which follow the batches in the database. A restart loses nothing."""

import threading
import zlib
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import sqlalchemy as sa
from cachetools import LRUCache

from qgp.errors import UnavailableError
from qgp.models.updating.ledger import ROW_BITS, Comparison, Entry, Ledger
from qgp.models.updating.outcomes import MARKS, SCORED, Outcomes, Scored
from qgp.models.updating.tallies import stored_tally
from qgp.store import outcomes
from qgp.store.outcomes import Batch, Row, View

_LEDGER_BYTES, _ROW_BYTES = 2**27, 2**26  # about 2.5 million rows' ledgers, and 450,000 rows' scores


class ChangedError(UnavailableError):
    """A batch was deleted or purged while its view was being read."""


@dataclass
class _Known:
    epoch: tuple[str, ...]
    ledger: Ledger = field(default_factory=Ledger)
    turn: threading.Lock = field(default_factory=threading.Lock)


class Ledgers:
    def __init__(self) -> None:
        self._lock = threading.Lock()  # guards the two caches, and is never held across I/O
        self._known: LRUCache[object, _Known] = LRUCache(
            _LEDGER_BYTES, lambda known: min(known.ledger.size + 2**12, _LEDGER_BYTES)
        )
        # By serial, with the epoch in which they were read, since a delete may have them scored again.
        self._scored: LRUCache[int, tuple[tuple[str, ...], Scored]] = LRUCache(
            _ROW_BYTES, lambda known: min(known[1].nbytes + 300, _ROW_BYTES)
        )

    @contextmanager
    def opened(self, db: sa.Connection, view: View) -> Iterator[Ledger]:
        """The ledger of a view, or of a later one of its epoch, for this thread alone."""
        with self._lock:
            known = self._known.get(view.key)
            if known is None or known.epoch != view.epoch:
                known = self._known[view.key] = _Known(view.epoch)
        with known.turn:
            if known.ledger.last < view.last:
                # Adding may read, and so fail halfway. The next caller must then start again.
                ledger, known.ledger = known.ledger, Ledger()
                for row in outcomes.entries(db, view, ledger.last):
                    ledger.add(_entry(row), partial(self.scored, db, view))
                known.ledger = ledger
                with self._lock:
                    self._known[view.key] = known  # at its new size
            yield known.ledger

    def without(self, db: sa.Connection, view: View, serials: Container[int]) -> Ledger:
        """A ledger of the caller's own, as it will be once these batches are withdrawn."""
        ledger = Ledger()
        for entry in map(_entry, outcomes.entries(db, view, 0)):
            is_withdrawn = entry.is_withdrawn or entry.serial in serials
            ledger.add(replace(entry, is_withdrawn=is_withdrawn), partial(self.scored, db, view))
        return ledger

    def scored(self, db: sa.Connection, view: View, serials: Sequence[int]) -> list[Scored]:
        with self._lock:
            known = {serial: self._scored[serial] for serial in serials if serial in self._scored}
        epoch = view.epoch
        found = {serial: rows for serial, (read_in, rows) in known.items() if read_in == epoch}
        for serial, content in outcomes.read(db, "scored", [each for each in serials if each not in found]):
            found[serial] = np.frombuffer(content, SCORED)
            with self._lock:
                self._scored[serial] = epoch, found[serial]
        if len(found) < len(serials):
            raise ChangedError("The outcomes changed while they were being read. Try again.")
        return [found[serial] for serial in serials]


def batch_of(new: Outcomes, compared: Comparison, keeps_rows: bool) -> Batch:
    """What is stored of a request."""
    fresh, repeats = new.take(compared.fresh), np.sort(compared.repeats)
    return Batch(
        rows=compared.new,
        replaced=compared.replaced,
        repeated=compared.repeated,
        warnings=[dict(each) for each in new.warnings],
        sources=np.unique(repeats >> ROW_BITS).tolist() or None,
        tally=stored_tally(fresh.scored),
        # A running file repeats long runs, whose steps take next to no room.
        repeats=zlib.compress(np.diff(repeats, prepend=0).astype("<i8").tobytes()),
        marks=fresh.marks.tobytes(),
        scored=fresh.scored.tobytes(),
        inputs=fresh.rows.to_bytes() if keeps_rows else None,
    )


def _entry(row: Row) -> Entry:
    """A migrated one may have no marks, repeats or tally."""
    return Entry(
        row.serial,
        row.model_id,
        row.recorded_at,
        np.zeros(row.rows, MARKS) if row.marks is None else np.frombuffer(row.marks, MARKS),
        np.frombuffer(zlib.decompress(row.repeats) if row.repeats else b"", "<i8").cumsum(),
        None if row.tally is None else np.frombuffer(row.tally, "<f8"),
        row.is_withdrawn,
        is_purged=not row.size,
        book=row.owner,
    )
