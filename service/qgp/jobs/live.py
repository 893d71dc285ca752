"""What a name with a time answers from: its model, with the outcomes that the model has not learned."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from cachetools import LRUCache

from qgp.errors import UnavailableError
from qgp.jobs.outcomes import OutcomeLog
from qgp.jobs.readings import Reading
from qgp.models import Model
from qgp.models.following import Follower
from qgp.models.updating.outcomes import Outcomes
from qgp.store.cache import RECHECK_SECONDS
from qgp.store.outcomes import View
from qgp.store.record import Record

_ENTRY_BYTES = 2**12
_BESIDE_INPUTS = 7  # the numbers that are kept of each observed row, for a replay and for the charts
_COPIES = 7  # of a model's size, at most: the model itself, and its filters' state at each checkpoint


@dataclass(frozen=True)
class _State:
    """With no outcomes there is no `follower`, which would keep the model from leaving its own cache."""

    view: View
    follower: Follower | None = None
    size: int = 0

    def knows(self, view: View) -> bool:
        return self.continues(view) and self.view.last >= view.last

    def continues(self, view: View) -> bool:
        """Whether batches can only have been added since."""
        return (self.view.key, self.view.epoch) == (view.key, view.epoch)


@dataclass
class _Name:
    """silent_since: when the database was first asked without having answered since."""

    model_id: str
    record: Record | None = None
    state: _State | None = None
    asked_at: float = 0.0
    silent_since: float | None = None
    turn: threading.Lock = field(default_factory=threading.Lock)


class LiveModels:
    """Any process makes the same ones from the database, so a restart loses nothing. `get` finds a record."""

    def __init__(self, capacity: int, record: OutcomeLog, get: Callable[[str], Record]) -> None:
        self._record, self._get = record, get
        self._lock = threading.Lock()  # guards `_names`, and is never held across I/O
        self._names: LRUCache[str, _Name] = LRUCache(
            capacity, lambda name: min(_ENTRY_BYTES + (name.state.size if name.state else 0), capacity)
        )

    def model(self, reference: str, model_id: str, trained: Model) -> Model:
        """It knows every batch that any process has recorded, which takes one small query. This blocks.

        While the database is away, it is the one that this process last made.
        """
        if not is_live(reference, model_id, trained):
            return trained
        with self._lock:
            name = self._names.get(reference)
            if name is None or name.model_id != model_id:
                name = self._names[reference] = _Name(model_id)
        state = name.state
        if state is None or not _is_away(name):
            try:
                state = self._current(reference, name, trained)
            except UnavailableError:
                if state is None:
                    raise
        return state.follower.model if state.follower else trained

    def forget(self, reference: str) -> None:
        """Free what is held for a name or a model that is gone."""
        with self._lock:
            for key in [key for key, name in self._names.items() if reference in (key, name.model_id)]:
                del self._names[key]

    def _current(self, reference: str, name: _Name, trained: Model) -> _State:
        name.asked_at = time.monotonic()
        name.silent_since = name.silent_since or name.asked_at
        view = self._record.view(reference, name.model_id)
        name.silent_since = None
        if (state := name.state) and state.knows(view):
            return state
        with name.turn:  # many answers after one batch observe it once
            if not ((state := name.state) and state.knows(view)):
                state = name.state = self._caught_up(reference, name, trained) if view.books else _State(view)
                with self._lock:
                    if self._names.get(reference) is name:
                        self._names[reference] = name  # at its new size
        return state

    def _caught_up(self, reference: str, name: _Name, trained: Model) -> _State:
        state, record = name.state, name.record or self._get(name.model_id)
        name.record, learned = record, record.learned or {}

        def read(reading: Reading) -> tuple[View, Follower, list[Outcomes], int]:
            view, ledger = reading.view, reading.ledger
            if state and state.follower and state.continues(view):
                start = state.follower.resumable(ledger)
            else:
                start = Follower.of(trained, view.last_learned(learned))
            return view, start, reading.live(start.last)[0], ledger.last

        # They are observed after the read, which holds a connection, and a ledger that recording waits for.
        view, start, batches, last = self._record.read(reference, name.model_id, read)
        follower = start.after(batches, last)
        rows = follower.model.outcomes * (len(trained.encoder.levels) + _BESIDE_INPUTS)
        return _State(view, follower, _COPIES * (record.artifact.size if record.artifact else 0) + 8 * rows)


def is_live(reference: str, model_id: str, model: Model) -> bool:
    return reference != model_id and model.history is not None


def _is_away(name: _Name) -> bool:
    """A database that hangs holds up one answer a second, and not all of them."""
    now, since = time.monotonic(), name.silent_since
    return since is not None and now - since > RECHECK_SECONDS > now - name.asked_at
