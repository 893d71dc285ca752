"""What greedy, stalled and vanishing clients cost a server. Each case has a server of its own.

Usage: python -m benchmarks.service.serving_load [CASE ...]
"""

import argparse
import json
import socket
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
import psutil

from benchmarks.service.harness.server import Server
from benchmarks.service.serving import report
from qgp import examples

MIB = 2**20
LARGEST_REPLY = {"x": list(range(2000)), "tau": np.linspace(0.01, 0.99, 10_000).tolist()}  # 160 MB as floats


class Gauge:
    """A server's memory and CPU time, from the moment that this is made."""

    def __init__(self, server: Server) -> None:
        self._process = psutil.Process(server.process.pid)
        self._start = self._peak = self._process.memory_info().rss

    def added(self) -> float:
        return float(self._process.memory_info().rss - self._start) / MIB

    def peak(self) -> float:
        return float(self._peak - self._start) / MIB

    def cpu_seconds(self, during: float) -> float:
        before = sum(self._process.cpu_times()[:2])
        time.sleep(during)
        return float(sum(self._process.cpu_times()[:2]) - before)

    @contextmanager
    def sampling(self) -> Iterator[None]:
        done = threading.Event()

        def sample() -> None:
            while not done.wait(0.02):
                self._peak = max(self._peak, self._process.memory_info().rss)

        threading.Thread(target=sample, daemon=True).start()
        try:
            yield
        finally:
            done.set()


@contextmanager
def serving(method: str = "qgp", **settings: Any) -> Iterator[tuple[Server, str]]:
    with tempfile.TemporaryDirectory() as folder, Server(folder, **settings) as server:
        model = server.train(examples.path("motorcycle"), target="accel", method=method)
        yield server, f"/models/{model['id']}"


def sent(server: Server, path: str, fields: dict[str, Any] | None = None) -> socket.socket:
    """A connection on which the request has gone, and nothing is read."""
    body = json.dumps(fields) if fields else ""
    head = f"{'POST' if fields else 'GET'} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
    connection = socket.create_connection(("127.0.0.1", server.port))
    connection.sendall(f"{head}\r\n\r\n{body}".encode())
    return connection


def drained(server: Server, path: str, fields: dict[str, Any]) -> int:
    with server.client.stream("POST", path, json=fields) as reply:
        for _ in reply.iter_raw():
            pass
    return int(reply.status_code)


def abandoned() -> bool:
    rows = np.linspace(0, 60, 100_000).tolist()
    with serving("auto") as (server, model):
        connections = [sent(server, f"{model}/evaluate", {"x": rows, "y": rows}) for _ in range(6)]
        time.sleep(1)
        for connection in connections:
            connection.close()
        seconds = Gauge(server).cpu_seconds(8)
    return report("CPU seconds in the 8 s after six clients left (under 1)", f"{seconds:.2f}", seconds < 1)


def stalled() -> bool:
    with serving(stall_seconds=4) as (server, model):
        gauge = Gauge(server)
        with gauge.sampling():
            connections = [sent(server, f"{model}/quantiles", LARGEST_REPLY) for _ in range(16)]
            time.sleep(15)
        left = gauge.added()
        for connection in connections:
            connection.close()
    figures = f"{gauge.peak():.0f} at the peak, {left:.0f} after 15 s"
    return report(
        "MiB added by 16 clients that read nothing (1,024; 100)", figures, gauge.peak() < 1024 and left < 100
    )


def crowded() -> bool:
    with serving() as (server, model), ThreadPoolExecutor(12) as pool:
        gauge = Gauge(server)
        with gauge.sampling():
            statuses = Counter(
                pool.map(lambda _: drained(server, f"{model}/quantiles", LARGEST_REPLY), range(12))
            )
    figures = f"{gauge.peak():.0f}, with the statuses {dict(statuses)}"
    return report("MiB added by twelve of the largest replies (1,024)", figures, gauge.peak() < 1024)


def _wide_table(rows: int) -> bytes:
    header = ",".join(["times", *(f"c{place}" for place in range(59))]).encode()
    return header + b"\n" + (b",".join([b"12.5"] * 60) + b"\n") * rows


def idle() -> bool:
    table = _wide_table(999_000)
    with serving() as (server, model):
        gauge = Gauge(server)
        with gauge.sampling():
            for _ in range(3):
                server.client.post(f"{model}/quantiles?tau=0.5", content=table).raise_for_status()
        time.sleep(3)
        left = gauge.added()
    figures = f"{left:.0f}, from a peak of {gauge.peak():.0f}"
    return report("MiB kept after three tables of 60 million cells (150)", figures, left < 150)


def grouped() -> bool:
    x = {"times": np.linspace(0, 60, 999).tolist(), "group": list(range(999))}
    fields = {"x": x, "y": x["times"], "by": "group", "tau": LARGEST_REPLY["tau"]}
    with serving() as (server, model), ThreadPoolExecutor(1) as pool:
        gauge, slowest = Gauge(server), 0.0
        with gauge.sampling():
            status = pool.submit(drained, server, f"{model}/evaluate", fields)
            while not status.done():
                time.sleep(0.02)
                slowest = max(slowest, server.client.get("/health").elapsed.total_seconds())
    figures = f"{gauge.peak():.0f} MiB, /health in {slowest:.2f} s at worst"
    met = status.result() == 200 and gauge.peak() < 300 and slowest < 0.5
    return report("999 groups at 10,000 levels (300 MiB; 0.5 s)", figures, met)


def waiting() -> bool:
    with tempfile.TemporaryDirectory() as folder, Server(folder, workers=0) as server:
        job = server.client.post("/models", json={"x": list(range(9)), "y": list(range(9))})
        connections = [sent(server, f"{job.headers['location']}?wait=60") for _ in range(500)]
        time.sleep(4)
        cores = Gauge(server).cpu_seconds(5) / 5
        for connection in connections:
            connection.close()
    return report("cores taken by 500 waiting requests (0.05)", f"{cores:.3f}", cores < 0.05)


CASES: dict[str, Callable[[], bool]] = {
    case.__name__: case for case in (abandoned, stalled, crowded, idle, grouped, waiting)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", help=f"by default all: {', '.join(CASES)}")
    met = [CASES[name]() for name in parser.parse_args().cases or CASES]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
