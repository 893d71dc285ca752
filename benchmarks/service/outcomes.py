"""What recording, the monitor and a scrape cost as a name's outcomes pile up.

Two live servers hold few and many rows of one name, and take the same nights in turn.
"""

import argparse
import io
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack

import httpx
import numpy as np
import pandas as pd

from benchmarks.command import header, row
from benchmarks.service.harness.server import Server

_FEW, _NIGHTS, _NIGHT_ROWS, _FILE_ROWS = 1000, 15, 50, 10_000
_TARGET = 1.5
_CSV = {"Content-Type": "text/csv"}


def _file(first: int, count: int, has_ids: bool) -> bytes:
    rng = np.random.default_rng(first)
    x = rng.random(count)
    table = pd.DataFrame({"x": x, "y": 4 * x + rng.normal(size=count)})
    content = io.BytesIO()
    (table.assign(order=first + np.arange(count)) if has_ids else table).to_csv(content, index=False)
    return content.getvalue()


def _filled(server: Server, rows: int, has_ids: bool) -> httpx.Client:
    query = {"target": "y", "name": "sales", "wait": "120"} | ({"row_id": "order"} if has_ids else {})
    client: httpx.Client = server.client
    client.post("/models", params=query, content=_file(10**8, 200, has_ids), headers=_CSV).raise_for_status()
    for first in range(0, rows, _FILE_ROWS):
        content = _file(first, min(_FILE_ROWS, rows - first), has_ids)
        client.post("/models/sales/outcomes", content=content, headers=_CSV).raise_for_status()
    assert client.get("/models/sales/monitor").json()["rows"] == rows
    return client


def _night(client: httpx.Client, content: bytes) -> dict[str, Callable[[], httpx.Response]]:
    return {
        f"Recording {_NIGHT_ROWS} rows": lambda: client.post(
            "/models/sales/outcomes", content=content, headers=_CSV
        ),
        "The monitor's first look after that": lambda: client.get("/models/sales/monitor"),
        "A further look": lambda: client.get("/models/sales/monitor"),
        "A scrape": lambda: client.get("/metrics"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--no-ids", action="store_true", help="rows with no identity")
    options = parser.parse_args()
    has_ids, seconds = not options.no_ids, defaultdict[str, list[float]](list)
    with ExitStack() as stack:
        servers = [
            stack.enter_context(Server(stack.enter_context(tempfile.TemporaryDirectory()))) for _ in range(2)
        ]
        clients = [
            _filled(server, rows, has_ids) for server, rows in zip(servers, (_FEW, options.rows), strict=True)
        ]
        for night in range(_NIGHTS):
            for client in clients:
                content = _file(options.rows + night * _NIGHT_ROWS, _NIGHT_ROWS, has_ids)
                for step, request in _night(client, content).items():
                    started = time.perf_counter()
                    request().raise_for_status()
                    seconds[step].append(time.perf_counter() - started)
        servers[1].stop()
        servers[1].start()
        started = time.perf_counter()
        servers[1].client.get("/metrics").raise_for_status()
        cold = time.perf_counter() - started

    medians = {step: np.median(np.reshape(each, (-1, 2)), axis=0) for step, each in seconds.items()}
    print(header("Median", f"{_FEW:,} rows", f"{options.rows:,} rows", "Ratio"))
    for step, (few, many) in medians.items():
        print(row(step, f"{few * 1000:.1f} ms", f"{many * 1000:.1f} ms", f"{many / few:.2f}"))
    print(f"\nThe first scrape after a restart, with {options.rows:,} rows: {cold:.2f} s")
    missed = [step for step, (few, many) in medians.items() if many > _TARGET * few]
    sys.exit(f"Missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
