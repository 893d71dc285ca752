"""Training sets and fitted models as joblib files, in a folder or a bucket: one folder per model."""

import hashlib
import io
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import cast
from urllib.parse import unquote

import joblib
import obstore
from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore, S3Store

from qgp.core.state import State
from qgp.errors import ConflictError, InputError, UnavailableError
from qgp.store import bucket, disk, privacy
from qgp.store.record import Artifact

log = logging.getLogger(__name__)

_PROBE = "ready"  # no model has this id


class DamagedError(ConflictError):
    """A stored file is missing, or is not the file that was written."""

    code = "model_damaged"


class Artifacts:
    """`url` is `s3://BUCKET/PREFIX`, `file:///FOLDER` or a folder's path."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._bucket: S3Store | None = None
        self._folder: Path | None = None
        if url.startswith("s3://"):
            bucket.check_variables()
            self._bucket = bucket.client(url)
        elif url.startswith("file:///"):
            self._folder = Path(unquote(url.removeprefix("file://")))
        elif "://" in url:
            raise InputError("QGP_STORE_URL must be s3://BUCKET/PREFIX, file:///FOLDER or a folder's path.")
        else:
            self._folder = Path(url)

    def create(self) -> None:
        """Only for a process's start: later, a folder that is gone is an outage and must not be made anew."""
        if self._folder:
            try:
                privacy.make_folder(self._folder)
            except OSError as error:
                raise InputError(f"QGP_STORE_URL must be a folder that can be written: {error}") from error

    def put(self, key: str, state: State) -> Artifact:
        file = io.BytesIO()
        joblib.dump(state, file)
        content = file.getvalue()
        with self._opened(upload_bytes=len(content)) as store:
            # In one request: the parts of an upload that is killed would stay in a bucket, unlisted.
            obstore.put(store, key, content, use_multipart=False)
            if self._folder:
                # A record will promise this file, so it must be on the disk before the record is.
                for path in (self._folder / key, (self._folder / key).parent, self._folder):
                    privacy.close(path)
                    _sync(path)
        return Artifact(key, hashlib.sha256(content).hexdigest(), len(content))

    def get(self, artifact: Artifact) -> State:
        with self._opened() as store:
            try:
                content = obstore.get(store, artifact.key).bytes().to_bytes()
            except FileNotFoundError:
                self._reach()  # a store that is gone as a whole is an outage, and says nothing of this file
                raise DamagedError(f"The stored file {artifact.key} is missing.") from None
        # Unpickling runs code, so the checksum comes first.
        if hashlib.sha256(content).hexdigest() != artifact.sha256:
            raise DamagedError(f"The stored file {artifact.key} is damaged: its checksum does not match.")
        return cast(State, joblib.load(io.BytesIO(content)))

    def clear(self, model_id: str, keep: Iterable[Artifact] = ()) -> None:
        """Remove a model's files, apart from `keep`."""
        kept = {file.key for file in keep}
        with self._opened() as store:
            if self._folder:
                # obstore's listing hides the partial files that a killed writer leaves.
                for path in self._folder.glob(f"{model_id}/*"):
                    if f"{model_id}/{path.name}" not in kept:
                        path.unlink(missing_ok=True)
                with suppress(OSError):
                    (self._folder / model_id).rmdir()
            else:
                for found in obstore.list(store, model_id).collect():
                    if found["path"] not in kept:
                        obstore.delete(store, found["path"])

    def check(self) -> None:
        """Raise unless the store can be listed and written."""
        self._reach()
        if self._folder:
            disk.check(self._folder)
            return
        with self._opened() as store:
            obstore.put(store, _PROBE, b"")
            obstore.delete(store, _PROBE)

    def _reach(self) -> None:
        with self._opened() as store:
            obstore.list(store, "check").collect()

    @contextmanager
    def _opened(self, upload_bytes: int = 0) -> Iterator[ObjectStore]:
        """The store, with whatever goes wrong in it as an outage."""
        try:
            if self._folder and not self._folder.is_dir():
                raise NotADirectoryError(f"{self._folder} is not a folder")
            if self._bucket and upload_bytes > bucket.SLOWEST_LINK:  # it may take over a second to send
                yield bucket.client(self.url, upload_bytes)
            else:
                yield self._bucket or LocalStore(self._folder)
        except (BaseError, OSError) as error:
            log.warning("store unavailable", extra={"cause": bucket.brief(error)})
            raise UnavailableError("The model store is away or read-only, or its disk is full.") from error


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
