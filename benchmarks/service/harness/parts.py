"""The real parts of a cluster, on loopback: PostgreSQL, an S3 server and `qgp worker`."""

import itertools
import os
import select
import shutil
import signal
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import httpx
import psycopg
from moto.server import ThreadedMotoServer

from benchmarks.service.harness.server import PATIENCE, environment, free_port, until

_serial = itertools.count()


def postgres_programs() -> Path | None:
    """The folder that holds initdb, which Debian keeps off the PATH; None if there is none."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(found).resolve().parent if found else None


class Postgres:
    def __init__(self) -> None:
        programs = postgres_programs()
        assert programs, "PostgreSQL's server programs are not installed."
        self.programs = programs
        self.port = free_port()
        # PostgreSQL refuses to run as root, and another user cannot enter pytest's folders.
        self.folder = tempfile.mkdtemp(prefix="qgp-postgres-")
        self._options: dict[str, Any] = {
            "cwd": self.folder,
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
        }
        if os.geteuid() == 0:
            shutil.chown(self.folder, "nobody")
            self._options["user"] = "nobody"

    def __enter__(self) -> Self:
        initdb: list[Path | str] = [
            self.programs / "initdb",
            "-D",
            "data",
            "-U",
            "postgres",
            "-A",
            "trust",
            "-E",
            "UTF8",
        ]
        subprocess.run([*initdb, "--locale=C", "--no-sync"], check=True, **self._options)
        self.start()
        self.administer("CREATE ROLE owner LOGIN")
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.folder)

    def start(self) -> None:
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        command: list[Path | str] = [self.programs / "postgres", "-D", "data", *address, "-c", "fsync=off"]
        self.process = subprocess.Popen(command, **self._options)
        ready: list[Path | str] = [self.programs / "pg_isready", "-q", "-d", self._url()]
        until(lambda: subprocess.run(ready).returncode == 0)

    def stop(self) -> None:
        """Without a checkpoint or a goodbye, as in a crash."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait(PATIENCE)

    def new_database(self, encoding: str = "UTF8") -> str:
        """Its URL, for a user who owns it and has no other right, as on a managed server."""
        name = f"qgp_{next(_serial)}"
        self.administer(f"CREATE DATABASE {name} OWNER owner ENCODING '{encoding}' TEMPLATE template0")
        return self._url("owner", name)

    def administer(self, statement: str) -> None:
        with psycopg.connect(self._url(), autocommit=True) as connection:
            connection.execute(statement)

    def _url(self, user: str = "postgres", database: str = "postgres") -> str:
        return f"postgresql://{user}:unchecked-password@127.0.0.1:{self.port}/{database}"


class S3:
    """moto keeps its buckets in this process, so they outlast `stop` and `start`."""

    def __init__(self) -> None:
        self.port = free_port()
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.env = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ENDPOINT_URL_S3": self.endpoint,
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "NO_PROXY": "127.0.0.1",
        }

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        self._server = ThreadedMotoServer("127.0.0.1", self.port, verbose=False)
        self._server.start()

    def stop(self) -> None:
        self._server.stop()

    def new_bucket(self) -> str:
        name = f"bucket-{next(_serial)}"
        httpx.put(f"{self.endpoint}/{name}", timeout=PATIENCE, trust_env=False).raise_for_status()
        return f"s3://{name}/models"


class SlowLink(socketserver.ThreadingTCPServer):
    """A way to a loopback port, on which all connections share `rate` bytes a second."""

    daemon_threads = True

    def __init__(self, port: int, rate: float) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.endpoint = f"http://127.0.0.1:{self.server_address[1]}"
        self._port, self._rate, self._wire = port, rate, threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def finish_request(self, near: Any, _: Any) -> None:
        with socket.create_connection(("127.0.0.1", self._port)) as far, suppress(OSError):
            while True:
                for source in select.select([near, far], [], [])[0]:
                    if not (chunk := source.recv(2**16)):
                        return
                    with self._wire:
                        time.sleep(len(chunk) / self._rate)
                    (far if source is near else near).sendall(chunk)


class Worker:
    """`qgp worker` with one slot. Keywords are settings, as for `Server`."""

    def __init__(self, folder: Path | str, env: dict[str, str] | None = None, **settings: Any) -> None:
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self.log_path = folder / f"worker-{next(_serial)}.log"
        variables = environment(**{"workers": 1, "data_dir": folder / "data"} | settings) | (env or {})
        with self.log_path.open("a") as log:
            command = [sys.executable, "-m", "qgp", "worker"]
            self.process = subprocess.Popen(command, env=variables, cwd=folder, stdout=log, stderr=log)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(signal.SIGKILL)

    @property
    def log(self) -> str:
        return self.log_path.read_text()

    def started(self) -> Self:
        until(lambda: "worker started" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        return self

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        self.process.send_signal(how)
        return self.process.wait(PATIENCE)
