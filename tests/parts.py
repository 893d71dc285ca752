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

import httpx
import psycopg
from moto.server import ThreadedMotoServer

from tests.live import PATIENCE, environment, free_port, until

_serial = itertools.count()


def postgres_programs():
    """The folder that holds initdb, which Debian keeps off the PATH; None if there is none."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


class Postgres:
    def __init__(self):
        self.programs = postgres_programs()
        self.port = free_port()
        # PostgreSQL refuses to run as root, and another user cannot enter pytest's folders.
        self.folder = tempfile.mkdtemp(prefix="qgp-postgres-")
        self._options = {"cwd": self.folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:
            shutil.chown(self.folder, "nobody")
            self._options["user"] = "nobody"

    def __enter__(self):
        initdb = [self.programs / "initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8"]
        subprocess.run([*initdb, "--locale=C", "--no-sync"], check=True, **self._options)
        self.start()
        self.administer("CREATE ROLE owner LOGIN")
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        command = [self.programs / "postgres", "-D", "data", *address, "-c", "fsync=off"]
        self.process = subprocess.Popen(command, **self._options)
        ready = [self.programs / "pg_isready", "-q", "-d", self._url()]
        until(lambda: subprocess.run(ready).returncode == 0)

    def stop(self):
        """Without a checkpoint or a goodbye, as in a crash."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait(PATIENCE)

    def new_database(self, encoding="UTF8"):
        """Its URL, for a user who owns it and has no other right, as on a managed server."""
        name = f"qgp_{next(_serial)}"
        self.administer(f"CREATE DATABASE {name} OWNER owner ENCODING '{encoding}' TEMPLATE template0")
        return self._url("owner", name)

    def administer(self, statement):
        with psycopg.connect(self._url(), autocommit=True) as connection:
            connection.execute(statement)

    def _url(self, user="postgres", database="postgres"):
        return f"postgresql://{user}:unchecked-password@127.0.0.1:{self.port}/{database}"


class S3:
    """moto keeps its buckets in this process, so they outlast `stop` and `start`."""

    def __init__(self):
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

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self._server = ThreadedMotoServer("127.0.0.1", self.port, verbose=False)
        self._server.start()

    def stop(self):
        self._server.stop()

    def new_bucket(self):
        name = f"bucket-{next(_serial)}"
        httpx.put(f"{self.endpoint}/{name}", timeout=PATIENCE, trust_env=False).raise_for_status()
        return f"s3://{name}/models"


class SlowLink(socketserver.ThreadingTCPServer):
    """A way to a loopback port, on which all connections share `rate` bytes a second."""

    daemon_threads = True

    def __init__(self, port, rate):
        super().__init__(("127.0.0.1", 0), None)
        self.endpoint = f"http://127.0.0.1:{self.server_address[1]}"
        self._port, self._rate, self._wire = port, rate, threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, near, _):
        with socket.create_connection(("127.0.0.1", self._port)) as far, suppress(OSError):
            while True:
                for source in select.select([near, far], [], [])[0]:
                    if not (chunk := source.recv(2**16)):
                        return
                    with self._wire:
                        time.sleep(len(chunk) / self._rate)
                    (far if source is near else near).sendall(chunk)


class Worker:
    """`qgp worker` with one slot. Keywords are settings, as for `tests.live.Server`."""

    def __init__(self, folder, env=None, **settings):
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self.log_path = folder / f"worker-{next(_serial)}.log"
        variables = environment(**{"workers": 1, "data_dir": folder / "data"} | settings) | (env or {})
        with self.log_path.open("a") as log:
            command = [sys.executable, "-m", "qgp", "worker"]
            self.process = subprocess.Popen(command, env=variables, cwd=folder, stdout=log, stderr=log)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)

    @property
    def log(self):
        return self.log_path.read_text()

    def started(self):
        until(lambda: "worker started" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        return self

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(PATIENCE)
