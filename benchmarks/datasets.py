"""Loading the comparison's tables, from a data folder or from one of the suites."""

import json
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from pathlib import Path

import pandas as pd

from benchmarks.suites import groups, later, usual, wide
from benchmarks.suites.entry import RANDOM_ROWS, Design, Entry
from qgp.core.data import Bools, Floats

SUITES = {
    "usual": usual.TABLES,
    "development": wide.suite("development"),
    "sealed": wide.suite("sealed"),
    "later": later.TABLES,
    "groups": groups.TABLES,
}


@dataclass(frozen=True)
class Table:
    name: str
    x: pd.DataFrame
    y: Floats
    design: Design = RANDOM_ROWS

    def take(self, rows: Bools) -> "Table":
        return replace(self, x=self.x[rows], y=self.y[rows])


@dataclass(frozen=True)
class Source:
    """Where tables come from: a folder if there is one, or else a suite.

    folder: holds NAME.csv for each entry of its manifest.json, `{"NAME": {"target": "COLUMN"}}`.
        An entry may also have the fields of `Design`.
    """

    folder: Path | None = None
    suite: str = "usual"

    @cached_property
    def entries(self) -> dict[str, Entry]:
        if self.folder is None:
            return SUITES[self.suite]
        manifest = self.folder / "manifest.json"
        if not manifest.is_file():
            raise SystemExit(f"{self.folder} is no data folder: it has no manifest.json")
        return {
            name: Entry(
                partial(pd.read_csv, self.folder / f"{name}.csv"),
                about["target"],
                Design(**{field.name: about.get(field.name) for field in fields(Design)}),
            )
            for name, about in json.loads(manifest.read_bytes()).items()
        }

    @property
    def lacking(self) -> tuple[str, ...]:
        """The usual tables that this source leaves out for want of a folder."""
        return usual.ONLY_IN_A_FOLDER if self.folder is None and self.suite == "usual" else ()

    def load(self, name: str) -> Table:
        entry = self.entries[name]
        frame = entry.read().dropna(subset=[entry.target]).reset_index(drop=True)
        return Table(
            name, frame.drop(columns=entry.target), frame[entry.target].to_numpy(float), entry.design
        )
