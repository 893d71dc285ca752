"""The two suites that `draw.py` drew. Their rows are split at random."""

import io
import json
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.suites.draw import DRAWN
from benchmarks.suites.entry import FOLDS, Design, Entry, packaged

TEST_ROWS = 500  # folds are scored until they hold this many, which keeps the peers' time in bounds


def _entry(drawn: dict[str, Any]) -> Entry:
    target, rows = drawn["target"], drawn["rows"]

    def read() -> pd.DataFrame:
        frame = packaged(drawn["source"]).drop(columns=list(drawn["dropped"])).dropna(subset=[target])
        sample = frame[np.random.RandomState(0).permutation(len(frame)) < rows]
        # Through CSV, so that a copy in a data folder is the very same table.
        return pd.read_csv(io.StringIO(sample.to_csv(index=False)))

    return Entry(read, target, Design(folds=min(FOLDS, ceil(TEST_ROWS * FOLDS / rows))))


def suite(name: str) -> dict[str, Entry]:
    return {
        drawn["source"].replace("::", "-"): _entry(drawn) for drawn in json.loads(DRAWN.read_bytes())[name]
    }
