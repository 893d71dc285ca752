"""The training child, `python -m qgp.trainer FD`: it imports the numerics, then waits for jobs.

Jobs arrive and reports leave as lines of JSON on the socket FD. The child moves the files itself, so the
process that answers requests never holds a training set; it never sees the database.
"""

import gc
import json
import logging
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import asdict
from typing import TextIO, TypeVar

if __name__ == "__main__":
    gc.disable()  # until `main`: modules are never garbage, and looking for some would slow the start

from qgp import logs
from qgp.errors import QgpError, UnavailableError
from qgp.models.migrations.versions import qgp_version
from qgp.models.updating.lineage import Lineage
from qgp.store.artifacts import Artifacts, DamagedError
from qgp.store.record import Artifact, Json

T = TypeVar("T")
log = logging.getLogger("qgp.trainer")


class Reporter:
    """A `Progress` that spares the parent all but a few reports a second."""

    def __init__(self, channel: TextIO) -> None:
        self._channel = channel
        self._sent_at = 0.0
        self._stage = ""
        self.fraction = 0.0

    def __call__(self, fraction: float, stage: str) -> None:
        self.fraction = max(self.fraction, float(fraction))  # an update whose plan proves stale starts again
        if stage != self._stage or time.monotonic() - self._sent_at > 0.25:
            self._stage, self._sent_at = stage, time.monotonic()
            print(json.dumps({"fraction": self.fraction, "stage": stage}), file=self._channel, flush=True)


def run(job: Json, report: Reporter) -> Json:
    """Fit and store one model. The reply has `artifact`, `lineage` and `summary`, or `error`."""
    try:
        artifacts = Artifacts(job["store"])
        state = _patiently(lambda: artifacts.get(Artifact(**job["training"])), report)
        lineage = Lineage.from_state(state)
        started = time.perf_counter()
        model, lineage = lineage.fitted(report)
        seconds = time.perf_counter() - started
        report(report.fraction, "saving")
        artifact = _patiently(lambda: artifacts.put(job["key"], model.to_state()), report)
        key = job["lineage_key"]
        kept = key and asdict(_patiently(lambda: artifacts.put(key, lineage.to_state()), report))
    except DamagedError as error:
        advice = "Check that every process has the same QGP_STORE_URL, and send the table again."
        return _failure("input_damaged", f"{error.detail} {advice}")
    except QgpError as error:
        return _failure(error.code, error.detail)
    except MemoryError as error:
        return _failure("out_of_memory", f"The fit ran out of memory. {error}".strip())
    except Exception as error:
        log.exception("fit raised an unexpected error")
        detail = f"The fit raised {type(error).__name__}; the worker's log has the details."
        return _failure("internal_error", detail)
    summary = {"fit_seconds": seconds, "diagnostics": model.diagnostics, "warnings": list(model.warnings)}
    return {"artifact": asdict(artifact), "lineage": kept, "summary": summary | {"version": qgp_version()}}


def _failure(code: str, detail: str) -> Json:
    return {"error": {"code": code, "detail": detail}}


def _patiently(action: Callable[[], T], report: Reporter) -> T:
    """Outlast a store that is away or full, keeping the work done. The job's time limit ends the wait."""
    while True:
        try:
            return action()
        except UnavailableError:
            report(report.fraction, "waiting for the store")
            time.sleep(2)


def _die_with_parent() -> None:
    """Nothing is written to standard input, so a read returns only once the parent is gone.

    On Linux the kernel gets there first, even during native code: see `qgp.jobs.children`.
    """
    os.read(sys.stdin.fileno(), 1)
    os.killpg(os.getpid(), signal.SIGKILL)


def main() -> None:
    gc.freeze()
    gc.enable()
    # systemd sends SIGTERM to every process of a service. Dying of that would use up the job's one retry.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    logs.install("warning")
    parent = socket.socket(fileno=int(sys.argv[1]))
    with parent.makefile("r") as jobs, parent.makefile("w") as replies:
        for line in jobs:
            job = json.loads(line)
            with logs.context(model_id=job["model_id"]):
                print(json.dumps(run(job, Reporter(replies))), file=replies, flush=True)


if __name__ == "__main__":
    main()
