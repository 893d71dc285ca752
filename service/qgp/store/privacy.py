"""Keeping the data folder from the machine's other users."""

import logging
import stat
from pathlib import Path

log = logging.getLogger(__name__)

_OTHERS = stat.S_IRWXG | stat.S_IRWXO


def make_folder(path: Path) -> None:
    """Create a folder for this user alone, or close the one that is there."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    close(path)


def make_data_folder(path: Path) -> None:
    """One that also holds other things, such as a home folder, keeps its mode. qgp closes its parts of it."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    if all(
        each.name.startswith("qgp.sqlite") or each.name in ("store", "uploads") for each in path.iterdir()
    ):
        close(path)


def close(path: Path) -> None:
    """Leave only the owner's rights. A sticky folder, such as /tmp, is everyone's and stays so."""
    try:
        mode = stat.S_IMODE(path.stat().st_mode)
        if mode & _OTHERS and not mode & stat.S_ISVTX:
            path.chmod(mode & ~_OTHERS)
    except FileNotFoundError:
        pass
    except OSError as error:  # a mounted volume may belong to another user
        log.warning("cannot close to other users", extra={"path": path, "cause": error.strerror})
