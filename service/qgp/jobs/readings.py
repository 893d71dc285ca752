"""The rows behind a ledger, from the database."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np
import sqlalchemy as sa

from qgp.core.data import Floats, Ints
from qgp.jobs.ledgers import ChangedError
from qgp.models.description.entries import reaching
from qgp.models.description.logs import Entries
from qgp.models.updating.ledger import ROW_BITS, Ledger, Reader
from qgp.models.updating.outcomes import MARKS, Outcomes
from qgp.models.updating.sent import SentRows
from qgp.store import outcomes
from qgp.store.outcomes import View

T = TypeVar("T")

_RECENT = 1000  # outcomes, whose moments show how far the rows have come


@dataclass(frozen=True)
class Reading:
    """A view's outcomes, for as long as `OutcomeLog.read` lasts."""

    db: sa.Connection
    view: View
    ledger: Ledger
    scored: Reader

    def live(self, after: int = 0, known: Ints | None = None) -> tuple[list[Outcomes], int]:
        """The rows that count, of the batches after this serial, but for those whose origins are `known`.

        Also how many more there are whose cells were not kept. `known` is in order.
        """
        wanted = {}
        for serial, recorded_at, rows in self.ledger.live(after):
            origin = (serial << ROW_BITS) + rows
            if known is not None:
                origin = origin[known.searchsorted(origin) == known.searchsorted(origin, "right")]
            if len(origin):
                wanted[serial] = recorded_at, origin
        found, missed = [], 0
        scores = dict(zip(wanted, self.scored(list(wanted)), strict=True))
        for serial, sent in self.sent(list(wanted)):
            recorded_at, origin = wanted[serial]
            if sent is None:
                missed += len(origin)
                continue
            rows = origin - (serial << ROW_BITS)
            scored, marks = scores.pop(serial)[rows], np.zeros(len(rows), MARKS)
            found.append(Outcomes(sent.take(rows), scored, marks, (), origin, recorded_at))
        return found, missed

    def entries(self) -> Iterator[Entries]:
        """Of a log's batches, newest first."""
        for serial in reversed(self.ledger.standing):
            ((_, sent),) = self.sent([serial])
            if sent and sent.entries:
                yield sent.entries

    def sent(self, serials: Sequence[int]) -> Iterator[tuple[int, SentRows | None]]:
        for part in outcomes.in_parts(serials):
            found = {row.serial: row.inputs for row in outcomes.read(self.db, "inputs", part)}
            if len(found) < len(part):
                raise ChangedError("The outcomes changed while they were being read. Try again.")
            for serial in part:
                yield serial, None if found[serial] is None else SentRows.from_bytes(found[serial])


class Read(Protocol):
    """Does something with a reading, perhaps more than once."""

    def __call__(self, action: Callable[[Reading], T], /) -> T: ...


@dataclass
class Earlier:
    """What a new batch is read against. `revision` is that of the outcomes whose entries it was given."""

    read: Read
    keeps_rows: bool
    revision: object = None

    def times(self) -> Floats:
        return self.read(lambda own: own.ledger.recent(own.scored, _RECENT)).rows["time"]

    def entries(self, trained: Entries, place: int) -> list[Entries] | None:
        def read(reading: Reading) -> list[Entries]:
            self.revision = reading.view.revision
            return reaching(trained, reading.entries(), place)

        return self.read(read) if self.keeps_rows else None
