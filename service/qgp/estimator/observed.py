"""The outcomes that an estimator has observed. As under a name, each row counts once."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from qgp.core.data import Floats
from qgp.models import Model
from qgp.models.description.entries import reaching
from qgp.models.description.logs import Entries
from qgp.models.following import Follower
from qgp.models.updating.ledger import ROW_BITS, Entry, Ledger
from qgp.models.updating.outcomes import MARKS, SCORED, Marks, Outcomes, read_outcomes
from qgp.models.updating.sent import SentRows
from qgp.tables import Notice, Table

Stored = list[tuple[bytes, bytes]]
"""Each batch's new and corrected rows, and their marks, in the form that a server's database has them."""


class Observed:
    """`model` answers from the rows so far. A batch's serial is its place, from 1."""

    def __init__(self, trained: Model, stored: Iterable[tuple[bytes, bytes]] = ()) -> None:
        self._ledger, self._follower = Ledger(), Follower.of(trained)
        self._batches: list[tuple[SentRows, Marks]] = []
        self._extend([(SentRows.from_bytes(rows), np.frombuffer(marks, MARKS)) for rows, marks in stored])

    @property
    def model(self) -> Model:
        return self._follower.model

    def to_state(self) -> Stored:
        return [(rows.to_bytes(), marks.tobytes()) for rows, marks in self._batches]

    def add(self, table: Table, y: Any, target: str | None, event: str | None) -> tuple[Notice, ...]:
        new = read_outcomes(self.model, table, y, target, event, earlier=self)
        fresh = new.take(self._ledger.compare(new.marks, new.rows.y).fresh)
        if len(fresh.marks) or fresh.rows.entries:
            # The caller may go on to change the arrays that these rows came in.
            self._extend([(SentRows.from_bytes(fresh.rows.to_bytes()), fresh.marks)])
        return new.warnings

    def times(self) -> Floats:
        """As `Earlier` has it."""
        return np.empty(0) if self.model.history is None else self.model.history.last_time

    def entries(self, trained: Entries, place: int) -> list[Entries]:
        """As `Earlier` has it."""
        return reaching(trained, (rows.entries for rows, _ in reversed(self._batches) if rows.entries), place)

    def _extend(self, batches: list[tuple[SentRows, Marks]]) -> None:
        for rows, marks in batches:
            self._batches.append((rows, marks))
            self._ledger.add(Entry(len(self._batches), "", 0.0, marks, np.empty(0, int), None))
        start = self._follower.resumable(self._ledger)
        self._follower = start.after(self._live(start.last), self._ledger.last)

    def _live(self, after: int) -> list[Outcomes]:
        found = []
        for serial, _, live in self._ledger.live(after):
            rows, marks = self._batches[serial - 1]
            batch = Outcomes(rows, np.zeros(len(marks), SCORED), marks).take(live)
            found.append(replace(batch, origin=(serial << ROW_BITS) + live))
        return found
