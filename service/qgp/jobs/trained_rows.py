"""Knowing a model's own training rows among its outcomes, as a file of all rows so far has them.

A model fits those better than it claims to fit new ones, which the monitor must not take for drift.
"""

import threading
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from cachetools import LRUCache

from qgp.core.data import Ints
from qgp.core.preprocessing.repeats import row_keys
from qgp.models import Model
from qgp.models.updating.judging import LEAST_ROWS
from qgp.models.updating.lineage import Lineage
from qgp.models.updating.outcomes import Outcomes
from qgp.store.record import Record

_HELD_BYTES = 2**26  # eight million rows
_LEAST_DISTINCT = 0.5  # of the training rows. With fewer, new rows equal them by chance.


class TrainedRows:
    """`get` finds a record, and `lineage` reads its rows. Both block."""

    def __init__(self, get: Callable[[str], Record], lineage: Callable[[Record], Lineage]) -> None:
        self._get, self._lineage = get, lineage
        self._lock = threading.Lock()  # guards `_keys`, and is never held across I/O
        self._keys: LRUCache[str, Ints] = LRUCache(
            _HELD_BYTES, lambda keys: min(keys.nbytes + 200, _HELD_BYTES)
        )

    def excused(self, model_id: str, model: Model, new: Outcomes, claim: Callable[[int], None]) -> Outcomes:
        """With `is_far` set for such rows, so that ranges which are too wide for them raise no alarm.

        `claim` is told the bytes to be held. A few rows can raise no alarm, and are not looked for.
        With a time, `read_outcomes` knows them by their moments.
        """
        if model.history or len(new.scored) < LEAST_ROWS:
            return new
        x = model.encoder.encode(new.rows.table())[0]
        keys, own = self._keys_of(model_id, claim), row_keys(np.c_[x, new.rows.y])
        scored = new.scored.copy()
        scored["is_far"] = keys.searchsorted(own) < keys.searchsorted(own, "right")
        return replace(new, scored=scored)

    def _keys_of(self, model_id: str, claim: Callable[[int], None]) -> Ints:
        with self._lock:
            if model_id in self._keys:
                return self._keys[model_id]
        keys: Ints = np.empty(0, np.uint64)
        record = self._get(model_id)
        if record.lineage:
            claim(3 * record.lineage.size)  # as a file, as arrays, and side by side
            rows = self._lineage(record).training
            distinct = np.unique(row_keys(np.c_[rows.x, rows.y]))
            keys = distinct if len(distinct) >= _LEAST_DISTINCT * rows.rows else keys
        with self._lock:
            self._keys[model_id] = keys
        return keys
