"""Living with a full disk: telling that it is full, and keeping the room that a delete needs."""

import logging
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from qgp.errors import UnavailableError

log = logging.getLogger(__name__)

# What a few of SQLite's transactions add to its log. A disk that cannot take this is full.
LEAST_ROOM = 256 * 2**10
# SQLite's log grows to 4 MiB and then reuses its space, so twice that lasts through any number of deletes.
RESERVE_BYTES = 8 * 2**20
# Random, so that it takes room on a file system that compresses.
_FILLING = os.urandom(LEAST_ROOM)


def check(folder: Path) -> None:
    """Raise unless a small file can be written here. Unlike the count of free bytes, this sees a quota."""
    try:
        _probe(folder)
    except OSError as error:
        log.warning("disk unavailable", extra={"folder": folder, "cause": error.strerror})
        raise UnavailableError("The disk is full, or cannot be written.") from error


class Reserve:
    """A file that holds room beside the SQLite file, since even a delete must be written before it frees any.

    It is given up a step at a time, so that whatever filled the disk cannot take it all.
    """

    def __init__(self, path: Path) -> None:
        self._path = path

    def make_room(self) -> None:
        """Give up a step if the disk is full."""
        try:
            _probe(self._path.parent)
        except OSError:
            with suppress(OSError):
                os.truncate(self._path, max(self._path.stat().st_size - 2 * LEAST_ROOM, 0))

    def refill(self) -> None:
        """Take back what was given up, once the disk can spare it."""
        with suppress(OSError):
            if shutil.disk_usage(self._path.parent).free < 2 * RESERVE_BYTES:
                return
            with self._path.open("ab") as file:
                while file.tell() < RESERVE_BYTES:
                    file.write(_FILLING)


def _probe(folder: Path) -> None:
    with tempfile.TemporaryFile(dir=folder) as file:
        file.write(_FILLING)
