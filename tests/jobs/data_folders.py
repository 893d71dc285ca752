"""Data folders as released versions left them, which every later version must serve.

    python -m tests.jobs.data_folders NAME

writes one with the `qgp` that Python finds, so run it with the release's Python. The tables differ on SQLite
3.42 or newer, which wrote 0.1.0 but not 0.2.0. A release's folder is never written again.
"""

import json
import shutil
import socket
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from benchmarks.service.harness.jobs import QUICK, answer, child_of, freeze, show, submit, table
from tests.live import Server

FOLDERS = Path(__file__).parent / "released"
KEY = {"Idempotency-Key": "nightly"}
# A folder's outcomes keep the day when they were recorded, so its server must not purge them for their age.
KEEP_OUTCOMES = {"outcome_retention_days": 36500}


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


def plain_rows(count, seed):
    random = np.random.default_rng(seed)
    x = random.random((count, 2)).round(4)
    return {"x": x.tolist(), "y": (x[:, 0] + random.normal(0, 0.1, count)).round(4).tolist()}


def shop_rows(first_day, days):
    dates = [str(date(2026, 1, 1) + timedelta(day)) for day in range(first_day, first_day + days)]
    sold = np.repeat([20, 50], days) + np.random.default_rng(first_day).normal(0, 2, 2 * days)
    columns = {"day": dates * 2, "shop": ["north"] * days + ["south"] * days, "sold": sold.round(2).tolist()}
    return {"x": columns, "target": "sold"}


class Life:
    """Models in service. `recorded` lists each batch of outcomes in order, as it was sent."""

    def __init__(self, server):
        self.server, self.ids, self.recorded = server, {}, []

    def train(self, role, **fields):
        self.ids[role] = self.server.train(**fields)["id"]

    def record(self, reference, rows, headers=None):
        reply = self.server.client.post(f"/models/{reference}/outcomes", json=rows, headers=headers)
        model = reply.raise_for_status().json()["model"]
        self.recorded.append({"reference": reference, "model": model, "body": rows})

    def update(self, role, name):
        reply = self.server.client.post(f"/models/{name}/update", params={"name": name})
        self.ids[role] = reply.raise_for_status().json()["id"]

    def live(self):
        self.train("parent", **QUICK, name="sales")
        self.record("sales", plain_rows(20, 1))
        self.record("sales", plain_rows(15, 2))
        self.update("child", "sales")  # it learns those 35 rows, and none of the next
        self.server.wait(self.ids["child"])
        self.record(self.ids["parent"], plain_rows(4, 3))
        self.record("sales", plain_rows(32, 4), {"Idempotency-Key": "outcomes"})

        self.train("shops", **shop_rows(0, 40), time="day", group="shop", horizon=7, name="shops")
        self.record("shops", shop_rows(40, 5))
        self.record("shops", shop_rows(40, 5))  # the same file twice
        self.record("shops", shop_rows(44, 3))  # and one day again, with other values

        self.train("nameless", **QUICK)
        self.record(self.ids["nameless"], plain_rows(6, 5))

        self.train("replaced", **QUICK, name="prices")
        self.record("prices", plain_rows(7, 6))
        self.train("retrained", **QUICK, name="prices")

        self.train("unnamed", **QUICK, name="removed")
        self.record("removed", plain_rows(8, 7))
        self.server.client.delete("/names/removed").raise_for_status()

    def queue_update(self):
        self.update("queued_update", "sales")  # it holds the 32 rows, and not the next
        self.record("sales", plain_rows(5, 8))

    def expected(self):
        ready = [model for role, model in self.ids.items() if role != "queued_update"]
        return {
            "ids": self.ids,
            "recorded": self.recorded,
            "shown": [show(self.server, model) for model in ready],
            "answers": {model: answer_of(self.server, model) for model in ready},
            "monitors": {model: self.server.client.get(f"/models/{model}/monitor").json() for model in ready},
        }


def answer_of(server, model):
    if not show(server, model)["time"]:
        return answer(server, model)["quantiles"]
    reply = server.client.post(f"/models/{model}/forecast", json={"steps": 3, "tau": [0.1, 0.9]})
    return reply.raise_for_status().json()["quantiles"]


def write(name):
    """A server is killed with two models in one name's history, a `Life`, a running job and queued ones."""
    target = FOLDERS / name
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        earlier = server.train(**QUICK, name="live")["id"]
        current = server.train(**table(30, "auto"), name="live")["id"]
        life = Life(server)
        life.live()
        freeze(server)
        running = submit(server, name="next")
        child_of(server, running)
        queued = server.client.post("/models", json=QUICK | {"name": "next"}, headers=KEY).json()["id"]
        cancelled = submit(server)
        server.client.post(f"/models/{cancelled}/cancel").raise_for_status()
        life.queue_update()
        expected = {
            "ids": {"earlier": earlier, "current": current, "running": running, "queued": queued},
            "shown": [show(server, model) for model in (earlier, current, cancelled)],
            "quantiles": {model: answer(server, model)["quantiles"] for model in (earlier, current)},
            "life": life.expected(),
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
