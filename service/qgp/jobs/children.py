"""Training processes, started ahead of need because their imports take longer than a small fit."""

import asyncio
import fcntl
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from qgp.store.record import Json

NICENESS = 10
THREAD_VARIABLES = ("OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "LOKY_MAX_CPU_COUNT")
MAX_REPLY_BYTES = 2**28


class Child:
    """One `qgp.trainer` process. It is spawned, never forked, since BLAS does not survive a fork."""

    def __init__(self, threads: int) -> None:
        self._socket, theirs = socket.socketpair()
        lifeline, held = os.pipe()
        self._lifeline = open(held, "wb")  # noqa: SIM115 (the child lives as long as this is open)
        with theirs, open(lifeline, "rb") as stdin:
            # A group, not a session: Linux shares the CPU evenly between sessions, however nice they are.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "qgp.trainer", str(theirs.fileno())],
                stdin=stdin,
                pass_fds=[theirs.fileno()],
                process_group=0,
                env=os.environ | dict.fromkeys(THREAD_VARIABLES, str(threads)),
            )
            self.pid = self._process.pid
            with suppress(OSError):  # it has died already, or the system forbids this
                if sys.platform == "linux":
                    # When this process ends, however it ends, the kernel kills the child's group.
                    fcntl.fcntl(stdin, fcntl.F_SETOWN, -self.pid)
                    fcntl.fcntl(stdin, fcntl.F_SETSIG, signal.SIGKILL)
                    fcntl.fcntl(stdin, fcntl.F_SETFL, os.O_ASYNC)
                # Requests get the CPU before a fit does, and a fit is killed for memory before the server is.
                os.setpriority(os.PRIO_PROCESS, self.pid, NICENESS)
            with suppress(OSError):
                Path(f"/proc/{self.pid}/oom_score_adj").write_text("1000")

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    async def run(self, job: Json, progress: Callable[[float, str], None]) -> Json | None:
        """The child's last word on a job, or None if it dies first."""
        reader, writer = await asyncio.open_connection(sock=self._socket.dup(), limit=MAX_REPLY_BYTES)
        try:
            writer.write(json.dumps(job).encode() + b"\n")
            with suppress(ConnectionError):
                while (line := await reader.readline()).endswith(b"\n"):
                    message: Json = json.loads(line, parse_constant=lambda _: None)  # no NaN in a record
                    if "stage" not in message:
                        return message
                    progress(message["fraction"], message["stage"])
            return None
        finally:
            writer.close()

    def wait(self) -> int:
        return self._process.wait()

    def kill(self) -> None:
        """End the child and whatever it started."""
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):  # macOS refuses to signal a zombie
                os.killpg(self.pid, signal.SIGKILL)
        self._lifeline.close()
        self._socket.close()
        self.wait()


class Pool:
    """Keeps `size` children, counting those at work."""

    def __init__(self, size: int, threads: int) -> None:
        self._size, self._threads = size, threads
        self._lock = threading.Lock()
        self._idle: deque[Child] = deque()  # the one that has had the longest to warm up comes first
        self._busy: set[Child] = set()

    def fill(self) -> None:
        """Replace those that are gone, so that one killed while it waited costs no job an attempt."""
        with self._lock:
            for child in [child for child in self._idle if not child.alive]:
                self._idle.remove(child)
                child.kill()
            while len(self._idle) + len(self._busy) < self._size:
                self._idle.append(Child(self._threads))

    def take(self) -> Child:
        self.fill()
        with self._lock:
            child = self._idle.popleft() if self._idle else Child(self._threads)
            self._busy.add(child)
        return child

    def release(self, child: Child, reuse: bool) -> None:
        with self._lock:
            self._busy.discard(child)
            if reuse and len(self._idle) + len(self._busy) < self._size:
                self._idle.appendleft(child)
                return
        child.kill()

    def close(self) -> None:
        with self._lock:
            self._size = 0
            for child in (*self._idle, *self._busy):
                child.kill()
            self._idle.clear()
