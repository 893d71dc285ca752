"""What the benchmarks share: their options, their processes, and how they write Markdown and charts."""

import argparse
import resource
import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar

from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

T = TypeVar("T")


def parser(name: str, description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(f"python -m benchmarks.{name}", description=description)
    options.add_argument("--data", type=Path, metavar="DIR", help="a folder of CSV files and manifest.json")
    options.add_argument("--out", type=Path, metavar="DIR", default=Path("build/benchmarks", name))
    options.add_argument("--tables", metavar="A,B", help="default: all")
    options.add_argument("--models", metavar="A,B", help="default: all")
    return options


def choose(option: str, wanted: str | None, available: Collection[str]) -> list[str]:
    """The names that a comma-separated option picks, in the order of `available`."""
    names = wanted.split(",") if wanted else list(available)
    if unknown := [name for name in names if name not in available]:
        raise SystemExit(f"{option}: there is no {', '.join(unknown)}; choose from {', '.join(available)}")
    return [name for name in available if name in names]


def print_check(checks: argparse.ArgumentParser, arguments: Sequence[str] | None) -> None:
    """Run the chosen check's `page` on one thread, and print its lines as they come."""
    options = checks.parse_args(arguments)
    with threadpool_limits(1):
        for line in options.page(options):
            print(line, flush=True)


def in_fresh_process(work: Callable[..., T], *arguments: int) -> T:
    """On one thread, and with a peak of memory that is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_on_one_thread, work, *arguments).result()


def _on_one_thread(work: Callable[..., T], *arguments: int) -> T:
    with threadpool_limits(1):
        return work(*arguments)


def peak_bytes() -> int:
    """Of this whole process, so far."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def row(*cells: object) -> str:
    return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |"


def header(*titles: str) -> str:
    return row(*titles) + "\n" + row(*["---"] * len(titles))


def left_out(tables: Iterable[str]) -> list[str]:
    """The paragraph, if any, that names the tables which needed a data folder."""
    names = ", ".join(tables)
    return (
        [f"Left out, for want of a data folder that holds them (`DATA=DIR`): {names}.", ""] if names else []
    )


def save(figure: Figure, path: Path) -> None:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
