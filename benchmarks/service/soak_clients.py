"""The soak's slow and vanishing clients, and what a server keeps once each round of them is over."""

import json
import socket
import struct
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import psutil

from benchmarks.service.harness.jobs import QUICK
from benchmarks.service.harness.server import until

STALL_SECONDS = 2
WARM_UP_ROUNDS = 4  # the allocator takes these to reach its working size
LEAST_ROUNDS = 20
# From one half of the rounds to the other. A reply leaked in each round would add 60 MiB or more.
MOST_GROWTH_MIB = 30
LARGE_REPLY = {"x": [[0.5, 0.5]] * 1000, "tau": np.linspace(0.01, 0.99, 1000).tolist()}  # 19 MB of JSON
LARGE_FILE = b"x1,x2\n" + b"0.5,0.5\n" * 500_000


@dataclass(frozen=True)
class Rest:
    """A server once a round's clients have gone."""

    mebibytes: float
    sockets: int
    uploads: int


def metrics(server: Any) -> dict[str, float]:
    lines = server.client.get("/metrics").text.splitlines()
    return {line.rpartition(" ")[0]: float(line.split()[-1]) for line in lines if line.startswith("qgp_")}


class BadClients:
    """Rounds of them against one server, which must have `STALL_SECONDS` as its setting."""

    def __init__(self, server: Any, jobs: list[str]) -> None:
        """`jobs` grows with the ids of jobs to wait for."""
        self._server, self._jobs = server, jobs
        self._process = psutil.Process(server.process.pid)
        self._path = f"/models/{server.train(**QUICK)['id']}/quantiles"
        self._rests: list[Rest] = []
        self._clients = Counter[str]()
        self._enough = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._finished = False

    def start(self) -> None:
        self._thread.start()

    def finish(self) -> bool:
        """Print what the server kept, and return whether that stayed flat."""
        self._enough.set()
        self._thread.join()
        if not self._finished:
            return False
        memory = [rest.mebibytes for rest in self._rests[WARM_UP_ROUNDS:]]
        # What the allocator keeps comes and goes by tens of MiB, but only a leak raises the least.
        half = len(memory) // 2
        early, late = min(memory[:half]), min(memory[half:])
        sockets, uploads = (
            max(getattr(rest, kind) for rest in self._rests) for kind in ("sockets", "uploads")
        )
        print(f"{len(self._rests)} rounds of bad clients: {dict(self._clients)}")
        print(f"MiB at rest: least {early:.0f} in the first half, {late:.0f} in the second")
        print(f"MiB at rest: most {max(memory):.0f}")
        print(f"most left after a round: {sockets} connections, {uploads} uploads")
        return late - early < MOST_GROWTH_MIB and sockets == uploads == 0

    def _run(self) -> None:
        while len(self._rests) < LEAST_ROUNDS or not self._enough.is_set():
            self._rests.append(self._round())
        self._finished = True

    def _round(self) -> Rest:
        large_reply = self._request(self._path, json.dumps(LARGE_REPLY).encode(), "application/json")
        upload = self._request(f"{self._path}?tau=0.5", LARGE_FILE, "text/csv")
        half_upload = upload[: len(upload) // 2]
        job = self._jobs[-1] if self._jobs else "none"
        wait = f"GET /models/{job}?wait=60 HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()

        with ExitStack() as stack:
            ports = set()

            def send(kind: str, content: bytes, count: int) -> list[socket.socket]:
                self._clients[kind] += count
                address = ("127.0.0.1", self._server.port)
                connections = [stack.enter_context(socket.create_connection(address)) for _ in range(count)]
                for connection in connections:
                    ports.add(connection.getsockname()[1])
                    with suppress(ConnectionError):  # refused before its end
                        connection.sendall(content)
                return connections

            send("stalled reader", large_reply, 3)
            send("stalled upload", half_upload, 2)
            send("stalled header", upload[:30], 5)
            vanishing = send("gone before the reply", large_reply, 2) + send(
                "gone in mid-upload", half_upload, 2
            )
            vanishing += send("gone while waiting", wait, 20)
            time.sleep(0.1)
            for connection in vanishing:
                _reset(connection)
            [slow] = send("slow reader, then gone", large_reply, 1)
            with suppress(ConnectionError):
                for _ in range(20):
                    slow.recv(2**17)
                    time.sleep(0.05)
            _reset(slow)

            # The stalled clients still hold their ends, so it is the server that must let go.
            until(lambda: metrics(self._server)["qgp_memory_held_bytes"] == 0)
            time.sleep(2 * STALL_SECONDS + 1)
            theirs = [
                each for each in self._process.net_connections() if each.laddr.port == self._server.port
            ]
            return Rest(
                mebibytes=self._process.memory_info().rss / 2**20,
                sockets=sum(bool(each.raddr) and each.raddr.port in ports for each in theirs),
                uploads=len(list((self._server.data_dir / "uploads").iterdir())),
            )

    @staticmethod
    def _request(path: str, body: bytes, media_type: str) -> bytes:
        headers = f"Host: localhost\r\nContent-Type: {media_type}\r\nContent-Length: {len(body)}"
        return f"POST {path} HTTP/1.1\r\n{headers}\r\n\r\n".encode() + body


def _reset(connection: socket.socket) -> None:
    """End a connection with no goodbye, as a killed client's does."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()
