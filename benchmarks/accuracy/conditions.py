"""What threads, a busy core and many categories do to a fit of `auto`. Prints Markdown."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.accuracy.scale import simulate
from benchmarks.command import choose, header, row
from qgp import QuantileGP
from qgp.core.data import Floats

_THREADED_ROWS = 40_000
_WIDE_ROWS, _WIDE_COLUMNS, _LEVELS = 1000, 200, 8


def _seconds(x: Floats | pd.DataFrame, y: Floats, threads: int, clock: Callable[[], float]) -> float:
    with threadpool_limits(threads):
        start = clock()
        QuantileGP().fit(x, y)
        return clock() - start


@contextmanager
def _busy_core() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
        try:
            yield
        finally:
            spinner.kill()


def threads(scale: float) -> Iterator[tuple[str, float]]:
    """By the wall's clock, so the machine must be idle."""
    x, y = simulate(int(scale * _THREADED_ROWS), 0)
    alone = _seconds(x, y, 1, time.perf_counter)
    yield "Two threads over one", _seconds(x, y, 2, time.perf_counter) / alone
    with _busy_core():
        crowded = _seconds(x, y, os.cpu_count() or 1, time.perf_counter)
    yield "A thread per core while one core is busy, over one thread alone", crowded / alone


def categories(scale: float) -> Iterator[tuple[str, float]]:
    """Five of the columns matter, in both tables."""
    rng, rows, columns = np.random.default_rng(0), int(scale * _WIDE_ROWS), int(scale * _WIDE_COLUMNS)
    numbers = rng.random((rows, columns))
    codes = (_LEVELS * numbers).astype(int)
    y = np.sin(codes[:, :5]).sum(axis=1) + rng.normal(size=rows)
    names = pd.DataFrame(codes).map("level {}".format).add_prefix("c")
    as_names, as_numbers = (_seconds(x, y, 1, time.process_time) for x in (names, numbers))
    yield f"{columns} category columns over {columns} number columns", as_names / as_numbers


CHECKS = {check.__name__: check for check in (threads, categories)}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy.conditions", description=__doc__)
    parser.add_argument("--checks", metavar="A,B", help=f"default: {','.join(CHECKS)}")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the tables' sizes")
    options = parser.parse_args(arguments)
    print(header("Measure", "Ratio"))
    for name in choose("--checks", options.checks, CHECKS):
        for measure, ratio in CHECKS[name](options.scale):
            print(row(measure, f"{ratio:.3g}"), flush=True)


if __name__ == "__main__":
    main()
