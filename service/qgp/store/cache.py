"""Loaded models, bounded in bytes, so that a prediction touches neither the database nor the store."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache

from qgp.errors import NotFoundError, UnavailableError
from qgp.store.record import Artifact

T = TypeVar("T")

# How long a reference is trusted, and so how soon a delete or a promotion on another replica shows here.
RECHECK_SECONDS = 1.0
_UNKNOWN = "", -math.inf


@dataclass(frozen=True)
class CacheStats:
    hits: int
    misses: int
    evictions: int
    models: int
    bytes: int


class ModelCache(Generic[T]):
    """A reference is an id or a name. `resolve` asks the database what it means; `read` loads the file.

    `read` also gives the bytes that the model will take. A model leaves with its last name, or a name that is
    updated each night would fill the cache with its past. Whoever still asks for it by id loads it again.
    """

    def __init__(
        self,
        capacity: int,
        resolve: Callable[[str], tuple[str, Artifact]],
        read: Callable[[Artifact], tuple[T, int]],
    ) -> None:
        self._resolve, self._read = resolve, read
        self._lock = threading.Lock()  # guards the fields below, and is never held across I/O
        # By id, with their sizes. One that alone is too large is kept too: it is in memory while it answers.
        self._models: LRUCache[str, tuple[T, int]] = LRUCache(capacity, lambda entry: min(entry[1], capacity))
        self._references: dict[str, tuple[str, float]] = {}  # the id, and until when to trust it
        self._turns: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._changes = self._hits = self._misses = self._evictions = 0

    def peek(self, reference: str) -> tuple[str, T] | None:
        """The id and the model, if that takes no I/O."""
        with self._lock:
            model_id, deadline = self._references.get(reference, _UNKNOWN)
            return self._hit(model_id) if time.monotonic() < deadline else None

    def load(self, reference: str) -> tuple[str, T]:
        with self._lock:
            turn = self._turns.setdefault(reference, threading.Lock())
        # Many requests for one model make one query and one download.
        with turn:
            return self.peek(reference) or self._refresh(reference)

    def forget(self, reference: str, unless: str | None = None) -> None:
        """Drop what is known of a name that has moved, or of a model that is deleted.

        A reference that is already known to mean the id `unless` stays.
        """
        with self._lock:
            if self._references.get(reference, _UNKNOWN)[0] != unless:
                self._changes += 1
                self._unlink(reference)

    def stats(self) -> CacheStats:
        with self._lock:
            models, size = len(self._models), int(self._models.currsize)
            if models == 1:  # it may be larger than the cache counts it
                [(_, size)] = self._models.values()
            return CacheStats(self._hits, self._misses, self._evictions, models, size)

    def _refresh(self, reference: str) -> tuple[str, T]:
        with self._lock:
            changes = self._changes
            known, deadline = self._references.get(reference, _UNKNOWN)
            # While a model is in constant use, only this request waits for a database that may hang.
            if time.monotonic() < deadline + RECHECK_SECONDS:
                self._references[reference] = known, math.inf
        found = None
        try:
            found = self._look_up(reference, known)
            return found
        finally:
            with self._lock:
                if found and self._references.get(reference, found)[0] != found[0]:
                    self._unlink(reference)
                # A change made meanwhile may have come too late for the query to see it.
                if found and changes == self._changes:
                    self._references[reference] = found[0], time.monotonic() + RECHECK_SECONDS
                elif reference in self._references:
                    self._references[reference] = found[0] if found else known, -math.inf

    def _look_up(self, reference: str, known: str) -> tuple[str, T]:
        try:
            model_id, artifact = self._resolve(reference)
        except NotFoundError:
            with self._lock:
                self._unlink(reference)
            raise
        except UnavailableError:
            # Models never change, so one that is loaded goes on answering while the database is away.
            with self._lock:
                if found := self._hit(known):
                    return found
            raise
        with self._lock:
            found = self._hit(model_id)
        if found:
            return found
        model, size = self._read(artifact)
        with self._lock:
            self._misses += 1
            self._keep(model_id, model, size)
        return model_id, model

    def _hit(self, model_id: str) -> tuple[str, T] | None:
        if model_id not in self._models:
            return None
        self._hits += 1
        return model_id, self._models[model_id][0]

    def _keep(self, model_id: str, model: T, size: int) -> None:
        if model_id not in self._models:
            before = len(self._models)
            self._models[model_id] = model, size
            self._evictions += before + 1 - len(self._models)
            self._prune()

    def _unlink(self, reference: str) -> None:
        """Forget a reference, and its model too unless that has another name."""
        model_id = self._references.pop(reference, (reference,))[0]
        has_name = any(key != known[0] == model_id for key, known in self._references.items())
        if model_id in self._models and (reference == model_id or not has_name):
            del self._models[model_id]
            self._prune()

    def _prune(self) -> None:
        """Forget the references to models that have left."""
        self._references = {key: known for key, known in self._references.items() if known[0] in self._models}
