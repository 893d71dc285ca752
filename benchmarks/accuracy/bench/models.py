"""The models of the comparison: how each is trained, which tables it takes, and its version."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path

import qgp
from benchmarks.accuracy.bench import dependent_peers, forecasters, peers
from benchmarks.datasets import Table
from benchmarks.protocol import Train, ours
from benchmarks.suites.entry import Design


@dataclass(frozen=True)
class Model:
    """version: None if it is not installed. takes: whether it suits a table, and runs in reasonable time."""

    train: Callable[[Design], Train]
    version: str | None
    takes: Callable[[Table], bool]


def _installed(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _source_version() -> str:
    """A checksum of the code behind a fit, since that changes between releases."""
    root = Path(qgp.__file__).parent
    files = sorted(file for layer in ("core", "tables", "models") for file in (root / layer).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _at_random(table: Table) -> bool:
    return table.design.at_random


def _regular(table: Table) -> bool:
    return table.design.season is not None


MODELS = {
    "auto": Model(partial(ours, "auto"), _source_version(), lambda table: True),
    "lightgbm": Model(lambda design: peers.light_gbm, _installed("lightgbm"), _at_random),
    "conformal-lightgbm": Model(
        dependent_peers.conformal_lightgbm, _installed("lightgbm"), lambda table: not _at_random(table)
    ),
    "catboost": Model(lambda design: peers.catboost, _installed("catboost"), _at_random),
    "quantile-forest": Model(
        dependent_peers.forest, _installed("quantile-forest"), lambda table: len(table.y) <= 60_000
    ),
    "gpboost": Model(
        lambda design: peers.gpboost,
        _installed("gpboost"),
        lambda table: _at_random(table) and len(table.y) <= 10_000 and table.x.size <= 70_000,
    ),
    "autoets": Model(
        partial(forecasters.by_series, forecasters.auto_ets), _installed("statsforecast"), _regular
    ),
    "chronos-2": Model(
        partial(forecasters.by_series, forecasters.chronos), _installed("chronos-forecasting"), _regular
    ),
}
