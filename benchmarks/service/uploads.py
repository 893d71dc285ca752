"""How time and memory grow with an upload, and how soon one past a limit is refused.

Usage: python -m benchmarks.service.uploads [growth] [largest] [limits]

Each upload goes to a fresh server with default limits and no training slots. Its time runs to the
`202`: receiving, parsing, checking and storing the table. Memory is the peak of the server and its
children, above the idle server's. `/health` is polled all the while, and its slowest reply is given.
"""

import argparse
import itertools
import select
import socket
import sys
import tempfile
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import orjson
import psutil
import pyarrow
from pyarrow import csv, parquet

from benchmarks.service.harness.server import Server
from qgp.tables import Limits

TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet", "json": "application/json"}
MEMORY_CAP = 2**30


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    mebibytes: float


def write(folder: Path, kind: str, rows: int, columns: int) -> Path:
    """Numbers with four decimals, a category, and the target `y`."""
    rng, path = np.random.default_rng(0), folder / f"table.{kind}"
    table = {f"x{index}": rng.normal(size=rows).round(4) for index in range(columns - 2)}
    table["y"] = (table["x0"] + rng.normal(size=rows)).round(4)
    table["shop"] = rng.choice([f"shop {letter}" for letter in "ABCDEFGHIJ"], rows).tolist()
    if kind == "json":
        path.write_bytes(orjson.dumps({"x": table}, option=orjson.OPT_SERIALIZE_NUMPY))
    else:
        {"csv": csv.write_csv, "parquet": parquet.write_table}[kind](pyarrow.table(table), path)
    return path


def resident(process: psutil.Process) -> int:
    total = 0
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            total += member.memory_info().rss
    return total


def upload(kind: str, rows: int, columns: int) -> Cost:
    def post(path: Path) -> float:
        start = time.perf_counter()
        with path.open("rb") as file:
            reply = server.client.post(
                "/models?target=y", content=file, headers={"Content-Type": TYPES[kind]}, timeout=None
            )
        assert reply.status_code == 202, reply.text
        return time.perf_counter() - start

    with tempfile.TemporaryDirectory() as folder, Server(folder, workers=0) as server:
        post(write(Path(folder), kind, 100, 5))  # the readers load on first use
        path, process = write(Path(folder), kind, rows, columns), psutil.Process(server.process.pid)
        idle, cpu, peak, slowest = resident(process), sum(process.cpu_times()[:4]), 0, 0.0
        with ThreadPoolExecutor(1) as pool:
            posting = pool.submit(post, path)
            while not posting.done():
                slowest = max(slowest, server.client.get("/health").elapsed.total_seconds())
                peak = max(peak, resident(process))
                time.sleep(0.02)
        cost = Cost(posting.result(), sum(process.cpu_times()[:4]) - cpu, (peak - idle) / 2**20)
        print(
            f"{kind:8}{rows:>10,} × {columns:<5,}{path.stat().st_size / 2**20:6.0f} MiB sent"
            f"{cost.seconds:7.2f} s{cost.cpu_seconds:7.2f} s of CPU{cost.mebibytes:7.0f} MiB used"
            f"   /health at worst {1e3 * slowest:.0f} ms",
            flush=True,
        )
    return cost


def growth() -> bool:
    """Ten times the rows should cost about ten times as much, or less."""
    ratios = []
    for kind in TYPES:
        small, large = upload(kind, 100_000, 20), upload(kind, 1_000_000, 20)
        ratios += [large.seconds / small.seconds, large.mebibytes / small.mebibytes]
        print(f"{kind:8}a million rows over 100,000: time {ratios[-2]:.1f}, memory {ratios[-1]:.1f}")
    return max(ratios) <= 15


def largest() -> bool:
    """The default limits let these through; `upload` fails if one is refused."""
    for kind in TYPES:
        upload(kind, 2_000_000, 20)
        upload(kind, 2_000, 1_000)
    return True


def refusal(port: int, kind: str, chunks: Iterable[bytes], length: int | None) -> tuple[int, int, float]:
    """Send until the server answers: its status, the bytes sent, and the seconds from the last of them."""
    framing = f"Content-Length: {length}" if length else "Transfer-Encoding: chunked"
    head = [
        "POST /models?target=y HTTP/1.1",
        "Host: localhost",
        f"Content-Type: {TYPES[kind]}",
        framing,
        "",
        "",
    ]
    with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
        connection.sendall("\r\n".join(head).encode())
        start, sent = time.perf_counter(), 0
        for chunk in chunks:
            if select.select([connection], [], [], 0)[0]:
                break
            start = time.perf_counter()
            connection.sendall(chunk if length else b"%x\r\n%s\r\n" % (len(chunk), chunk))
            sent += len(chunk)
        return int(connection.recv(4096).split()[1]), sent, time.perf_counter() - start


def limits() -> bool:
    """Endless bodies, each stopped at its offending byte, against a server that may allocate 1 GiB."""
    default = Limits()
    cases = {  # the format, the start, what repeats, and the offending byte
        "nesting": ("json", b'{"x":', b"[", 64),
        "rows": ("json", b'{"x":[', b"0,", 2 * default.max_rows),
        "records": ("json", b'{"x":[', b'{"a":0},', 8 * default.max_rows),
        "text": ("json", b'{"x":["', b"a", 12 * default.max_cell_length),
        "lines": ("csv", b"x,y\n", b"1,2\n", 4 * default.max_rows),
        "columns": ("csv", b"y", b",x", 2 * default.max_columns),
        "cell": ("csv", b"x,y\n1,", b"2", 4 * default.max_cell_length),
        "bytes": ("parquet", b"PAR1", b"\0", default.max_bytes),
    }
    met = True
    cap = ["prlimit", f"--data={MEMORY_CAP}"]
    with tempfile.TemporaryDirectory() as folder, Server(folder, prefix=cap, workers=0) as server:
        for (name, (kind, start, unit, offending)), announce in itertools.product(
            cases.items(), (False, True)
        ):
            block = unit * (2**16 // len(unit))
            count = offending // len(block) + 2
            chunks = itertools.chain([start], itertools.repeat(block, count))
            length = len(start) + (count + 1) * len(block) if announce else None
            status, sent, seconds = refusal(server.port, kind, chunks, length)
            met &= status in (413, 422) and seconds <= 2
            framing = "announced" if announce else "chunked"
            print(
                f"{kind:8}{name:8}{framing:10}{status}, {seconds:.3f} s after {sent / 2**20:.1f} MiB",
                flush=True,
            )
        server.client.get("/ready").raise_for_status()
    return met


def main() -> None:
    parts = {part.__name__: part for part in (growth, largest, limits)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default, all")
    missed = [name for name in parser.parse_args().parts or parts if not parts[name]()]
    sys.exit(f"Missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
