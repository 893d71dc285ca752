"""The models that this process answers from, by id or by name."""

from collections.abc import Callable
from contextlib import suppress

from qgp.jobs.live import LiveModels, is_live
from qgp.jobs.monitors import Monitors
from qgp.jobs.outcomes import OutcomeLog
from qgp.models import Model
from qgp.store import catalog
from qgp.store.artifacts import Artifacts, DamagedError
from qgp.store.cache import CacheStats, ModelCache
from qgp.store.database import Database
from qgp.store.record import Artifact, Record

# A model's size in memory over its file's. The file is mostly triangles, which the first answer unpacks.
_UNPACKED = 3


class Serving:
    """All methods but `cached`, `cache_stats` and those that forget block. `get` finds a record."""

    def __init__(
        self,
        capacity: int,
        database: Database,
        artifacts: Artifacts,
        outcomes: OutcomeLog,
        get: Callable[[str], Record],
    ) -> None:
        self._database, self._artifacts = database, artifacts
        self._cache = ModelCache(capacity, self._resolve, self._read)
        self.live = LiveModels(capacity, outcomes, get)
        self.monitors = Monitors(database, outcomes, self.load_as)

    def load(self, reference: str) -> tuple[str, Model]:
        """The id and the fitted model behind an id or a name."""
        with suppress(DamagedError):
            return self._cache.load(reference)
        # The file is also missing if the model was deleted just after its lookup, which a second one shows.
        return self._cache.load(reference)

    def load_as(self, reference: str, model_id: str) -> Model:
        """The model that a reference was just seen to mean. Loaded by a name, it leaves when that moves."""
        self._cache.forget(reference, unless=model_id)
        loaded, model = self.load(reference)
        return model if loaded == model_id else self.load(model_id)[1]

    def serve(self, reference: str) -> tuple[str, Model]:
        """As `load`, for an answer: a name has observed its outcomes, and its warnings are up to date."""
        model_id, model = self.load(reference)
        if self.monitors.is_due(reference, model_id):
            self.monitors.watch(reference, model_id)
        return model_id, self.live.model(reference, model_id, model)

    def cached(self, reference: str, serving: bool = False) -> tuple[str, Model] | None:
        """What `load` would return, or `serve`, if that takes no I/O."""
        found = self._cache.peek(reference)
        if found and serving and (is_live(reference, *found) or self.monitors.is_due(reference, found[0])):
            return None
        return found

    def cache_stats(self) -> CacheStats:
        return self._cache.stats()

    def forget(self, reference: str) -> None:
        """Drop what is known of a name that has moved or gone, or of a model that is deleted."""
        self._cache.forget(reference)
        self.live.forget(reference)

    def forget_others(self, record: Record) -> None:
        """Drop any other model that this one's names are taken to mean."""
        for name in record.names:
            self._cache.forget(name, unless=record.id)

    def _resolve(self, reference: str) -> tuple[str, Artifact]:
        with self._database.connect() as db:
            record = catalog.get(db, reference)
        return record.id, catalog.ready_artifact(record)

    def _read(self, artifact: Artifact) -> tuple[Model, int]:
        return Model.from_state(self._artifacts.get(artifact)), _UNPACKED * artifact.size
