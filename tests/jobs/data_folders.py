"""Data folders as released versions left them, which every later version must serve.

    python -m tests.jobs.data_folders NAME

writes one with the `qgp` that Python finds, so point PYTHONPATH at the release. Use a Python whose SQLite is
3.42 or newer, as its tables differ from an older one's. A release's folder is never written again.
"""

import json
import shutil
import socket
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.jobs.helpers import QUICK, answer, child_of, freeze, show, submit, table
from tests.live import Server

FOLDERS = Path(__file__).parent / "released"
KEY = {"Idempotency-Key": "nightly"}


def unpack(name, data_dir):
    """Lay out a released folder, and return what its server showed and answered."""
    source = FOLDERS / name
    shutil.copytree(source / "store", data_dir / "store")
    with closing(sqlite3.connect(data_dir / "qgp.sqlite")) as database:
        database.executescript((source / "qgp.sql").read_text())
        # A key lasts a day, and the folder must be the same on whichever day the tests run.
        database.execute("UPDATE idempotency_keys SET created_at = ?", [time.time()])
        database.commit()
    return json.loads((source / "expected.json").read_text())


def write(name):
    """A server is killed with two ready models in one name's history, a running job and a queued one."""
    target = FOLDERS / name
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        earlier = server.train(**QUICK, name="live")["id"]
        current = server.train(**table(30, "auto"), name="live")["id"]
        freeze(server)
        running = submit(server, name="next")
        child_of(server, running)
        queued = server.client.post("/models", json=QUICK | {"name": "next"}, headers=KEY).json()["id"]
        cancelled = submit(server)
        server.client.post(f"/models/{cancelled}/cancel").raise_for_status()
        expected = {
            "ids": {"earlier": earlier, "current": current, "running": running, "queued": queued},
            "shown": [show(server, model) for model in (earlier, current, cancelled)],
            "quantiles": {model: answer(server, model)["quantiles"] for model in (earlier, current)},
        }
        server.kill()

        shutil.copytree(server.data_dir / "store", target / "store")
        with closing(sqlite3.connect(server.data_dir / "qgp.sqlite")) as database:
            dump = "\n".join(database.iterdump())
    # A worker's id begins with its machine's name.
    (target / "qgp.sql").write_text(dump.replace(f"'{socket.gethostname()}-", "'host-") + "\n")
    (target / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    write(*sys.argv[1:])
