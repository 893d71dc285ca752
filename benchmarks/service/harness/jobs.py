"""Jobs that stay where a test wants them, however fast or busy the machine is."""

import json
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import psutil

from benchmarks.service.harness.parts import Worker
from benchmarks.service.harness.server import Server, until

Json = dict[str, Any]
Owner = Server | Worker


def table(rows: int, method: str) -> Json:
    random = np.random.default_rng(0)
    x = random.random((rows, 2))
    return {"x": x.tolist(), "y": (x[:, 0] + random.normal(0, 0.1, rows)).tolist(), "method": method}


QUICK = table(30, "qgp")
LONG = table(5000, "hqgp")  # no test lets this one finish


def submit(server: Server, body: Json = QUICK, **fields: Any) -> str:
    reply = server.client.post("/models", json=body | fields)
    assert reply.status_code == 202, reply.text
    return str(reply.json()["id"])


def show(server: Server, model: str) -> Any:
    return server.client.get(f"/models/{model}").raise_for_status().json()


def ask(server: Server, model: str) -> httpx.Response:
    return server.client.post(f"/models/{model}/quantiles", json={"x": [[0.5, 0.5]], "tau": [0.1, 0.9]})


def answer(server: Server, model: str) -> Any:
    return ask(server, model).raise_for_status().json()


def problem(reply: httpx.Response) -> tuple[int, str | None]:
    return reply.status_code, reply.json().get("code")


def events(owner: Owner, message: str) -> list[Json]:
    """The lines of a server's or worker's log that have this message."""
    lines = [json.loads(line) for line in owner.log.split("\n")[:-1]]
    return [line for line in lines if line["message"] == message]


def sql(server: Server, statement: str, *values: object) -> list[Any]:
    with closing(sqlite3.connect(server.data_dir / "qgp.sqlite", timeout=60)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def children(owner: Owner) -> list[psutil.Process]:
    return psutil.Process(owner.process.pid).children()


def freeze(owner: Owner) -> list[psutil.Process]:
    """Suspend the waiting children, so that the next job starts and then stays `running`."""
    frozen = children(owner)
    assert frozen
    for child in frozen:
        until(partial(_is_trainer, child))  # its parent waits for it until then
        child.suspend()
    return frozen


def _is_trainer(process: psutil.Process) -> bool:
    return "qgp.trainer" in process.cmdline()


def thaw(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.resume()


def child_of(owner: Owner, model: str, attempt: int = 1) -> psutil.Process:
    """The process that has this attempt at a job, once there is one."""

    def started() -> list[Json]:
        lines = events(owner, "job started")
        return [line for line in lines if (line["model_id"], line["attempt"]) == (model, attempt)]

    return psutil.Process(until(started)[0]["pid"])


def gone(process: psutil.Process) -> bool:
    """A process is a zombie once its first thread has ended, but its parent is told only after the last."""
    try:
        if not process.is_running():
            return True
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
    except psutil.NoSuchProcess:
        return True


def files(store: Path, model: str) -> list[str]:
    return sorted(path.name for path in store.glob(f"{model}/*"))
