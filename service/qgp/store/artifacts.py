"""Training sets and fitted models as joblib files, in a folder or a bucket: one folder per model."""

import hashlib
import io
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import cast

import joblib
import obstore
from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore, S3Store

from qgp.core.state import State
from qgp.errors import ConflictError, InputError, UnavailableError
from qgp.store.record import Artifact

log = logging.getLogger(__name__)


class DamagedError(ConflictError):
    """A stored file is missing, or is not the file that was written."""

    code = "model_damaged"


class Artifacts:
    """`url` is `s3://BUCKET/PREFIX`, `file:///FOLDER` or a folder's path."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._store: ObjectStore
        self._folder: Path | None = None
        try:
            if url.startswith("s3://"):
                # The default is to retry for three minutes, where a request should get its 503 in seconds.
                self._store = S3Store.from_url(
                    url,
                    retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=5)},
                    client_options={
                        "allow_http": True,  # used only where AWS_ENDPOINT_URL says http://
                        "connect_timeout": "3s",
                        "read_timeout": "20s",
                        "timeout": "10min",
                    },
                )
            else:
                local = LocalStore.from_url(url, mkdir=True) if "://" in url else LocalStore(url, mkdir=True)
                self._store, self._folder = local, local.prefix
        except (BaseError, OSError, ValueError) as error:
            raise InputError(
                f"QGP_STORE_URL must be s3://BUCKET/PREFIX or a folder that can be written: {_brief(error)}"
            ) from error

    def put(self, key: str, state: State) -> Artifact:
        file = io.BytesIO()
        joblib.dump(state, file)
        content = file.getbuffer()
        with self._translated():
            self._require_folder()
            obstore.put(self._store, key, content)
            if self._folder:
                # A record will promise this file, so it must be on the disk before the record is.
                for path in (self._folder / key, (self._folder / key).parent, self._folder):
                    _sync(path)
        return Artifact(key, hashlib.sha256(content).hexdigest(), len(content))

    def get(self, artifact: Artifact) -> State:
        with self._translated():
            try:
                content = obstore.get(self._store, artifact.key).bytes().to_bytes()
            except FileNotFoundError:
                self.check()  # a store that is gone as a whole is an outage, and says nothing of this file
                raise DamagedError(f"The stored file {artifact.key} is missing.") from None
        # Unpickling runs code, so the checksum comes first.
        if hashlib.sha256(content).hexdigest() != artifact.sha256:
            raise DamagedError(f"The stored file {artifact.key} is damaged: its checksum does not match.")
        return cast(State, joblib.load(io.BytesIO(content)))

    def clear(self, model_id: str, keep: Artifact | None = None) -> None:
        """Remove a model's files, apart from `keep`."""
        kept = keep.key if keep else None
        with self._translated():
            if self._folder:
                self._require_folder()
                # obstore's listing hides the partial files that a killed writer leaves.
                for path in self._folder.glob(f"{model_id}/*"):
                    if f"{model_id}/{path.name}" != kept:
                        path.unlink(missing_ok=True)
                with suppress(OSError):
                    (self._folder / model_id).rmdir()
            else:
                for found in obstore.list(self._store, model_id).collect():
                    if found["path"] != kept:
                        obstore.delete(self._store, found["path"])

    def check(self) -> None:
        with self._translated():
            self._require_folder()
            obstore.list(self._store, "check").collect()

    def _require_folder(self) -> None:
        """A volume that is not mounted must not be replaced by an empty folder."""
        if self._folder and not self._folder.is_dir():
            raise NotADirectoryError(f"{self._folder} is not a folder")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError) as error:
            log.warning("store unavailable", extra={"cause": _brief(error)})
            raise UnavailableError("The model store is away, or its disk is full.") from error


def _brief(error: Exception) -> str:
    """obstore follows its message with a dump of Rust structures."""
    return str(error).partition("\n")[0]


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
