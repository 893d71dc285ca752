"""A chore on a thread of its own."""

import logging
import threading
from collections.abc import Callable

from qgp.errors import UnavailableError

log = logging.getLogger(__name__)


class Periodic:
    """Runs `chore` at once and then after each pause, whatever it raises."""

    def __init__(self, name: str, seconds: float, chore: Callable[[], None]) -> None:
        self._seconds, self._chore = seconds, chore
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join(timeout=5)

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._chore()
            except UnavailableError:
                pass  # logged where it was raised
            except Exception:
                log.exception("%s failed", self._thread.name)
            self._stopping.wait(self._seconds)
