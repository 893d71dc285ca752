"""Reading a table with a column for each day, beside its long form: from the file to a checked training set.

    python -m benchmarks.service.wide [SERIES DAYS]

Each form is read in a process of its own, so that the peaks of memory can be compared.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from qgp.models import TrainOptions, prepare
from qgp.tables import read_file


def write(folder: Path, series: int, days: int) -> None:
    dates = (np.datetime64("2021-01-01") + np.arange(days)).astype(str).tolist()
    rng = np.random.default_rng(0)
    with (folder / "wide.csv").open("w") as wide, (folder / "long.csv").open("w") as long:
        print("item", *dates, sep=",", file=wide)
        print("item,date,sold", file=long)
        for item in range(series):
            sold = rng.poisson(rng.uniform(1, 50), days).tolist()
            print(f"item_{item}", *sold, sep=",", file=wide)
            long.writelines(f"item_{item},{date},{count}\n" for date, count in zip(dates, sold, strict=True))


def measure(path: Path) -> tuple[float, float]:
    """CPU seconds, and the peak of memory in MiB."""
    started = time.process_time()
    prepare(read_file(path, "csv"), None, TrainOptions(target="sold", time="date", group="item"))
    return time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main(series: int = 3000, days: int = 1000) -> None:
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), series, days)
        for form in ("long", "wide"):
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                found[form] = pool.submit(measure, Path(folder) / f"{form}.csv").result()
            print(f"{form}: {found[form][0]:.1f} s, {found[form][1]:,.0f} MiB")
    seconds, memory = np.divide(found["wide"], found["long"])
    print(f"wide over long: {seconds:.2f} times the time, {memory:.2f} times the memory")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
