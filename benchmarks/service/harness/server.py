"""A real qgp server in a process of its own, for tests and benchmarks."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

import httpx

T = TypeVar("T")

PATIENCE = 180  # seconds; only a failing test ever waits this long


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def until(condition: Callable[[], T], seconds: float = PATIENCE) -> T:
    """Poll `condition` until it returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"{condition} did not hold within {seconds} s"
        time.sleep(0.05)
    return result


def environment(**settings: object) -> dict[str, str]:
    """This process's environment with these settings only: `api_keys="k"` sets QGP_API_KEYS."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("QGP_")}
    return inherited | {f"QGP_{name.upper()}": str(value) for name, value in settings.items()}


class Server:
    """`qgp serve` on a free loopback port, with its data and log under `folder`.

    Keywords are settings, in lower case and without `QGP_`. `env` adds other variables, and
    `prefix` is a command to run the server under, such as `prlimit`. `client` sends the first API key.
    """

    def __init__(
        self,
        folder: Path | str,
        env: Mapping[str, str] | None = None,
        prefix: Sequence[str] = (),
        **settings: Any,
    ) -> None:
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data_dir = Path(settings.setdefault("data_dir", self.folder / "data"))
        self.env = environment(**{"workers": 1} | settings) | dict(env or {})
        self.prefix = list(prefix)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log_path = self.folder / f"server-{self.port}.log"
        self.process: subprocess.Popen[bytes]
        key = self.env.get("QGP_API_KEYS", "").split(",")[0]
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.client = httpx.Client(base_url=self.url, headers=headers, timeout=PATIENCE, trust_env=False)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()
        self.client.close()

    @property
    def log(self) -> str:
        return self.log_path.read_text()

    def start(self) -> Self:
        command = [*self.prefix, sys.executable, "-m", "qgp", "serve", "--port", str(self.port)]
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen(
                command, env=self.env, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        try:
            until(self._answers)
        except BaseException:
            self.kill()
            raise
        return self

    def _answers(self) -> bool:
        assert self.process.poll() is None, f"The server ended at its start:\n{self.log}"
        try:
            return self.client.get("/health").is_success
        except httpx.TransportError:
            return False

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        """Signal the server alone, not its children, and return its exit status."""
        self.process.send_signal(how)
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()

    def kill(self) -> int:
        return self.stop(signal.SIGKILL)

    def wait(self, model: str) -> Any:
        """The model with this id, once its job has ended."""

        def ended() -> Any:
            reply = self.client.get(f"/models/{model}", params={"wait": 30})
            assert reply.status_code == 200, reply.text
            return reply.json()["status"] not in ("queued", "running") and reply.json()

        return until(ended)

    def train(self, file: Path | str | None = None, **fields: Any) -> Any:
        """A ready model: from a CSV file with `fields` in the query, or from `fields` as JSON."""
        if file is None:
            reply = self.client.post("/models", json=fields)
        else:
            headers = {"Content-Type": "text/csv"}
            reply = self.client.post(
                "/models", content=Path(file).read_bytes(), params=fields, headers=headers
            )
        assert reply.status_code == 202, reply.text
        model = self.wait(reply.json()["id"])
        assert model["status"] == "ready", model
        return model
