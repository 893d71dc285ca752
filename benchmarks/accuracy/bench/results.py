"""Measuring one model on one table, and keeping the result so that an interrupted run can resume."""

import hashlib
import io
import json
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import median

import joblib
import numpy as np

from benchmarks.datasets import Table
from benchmarks.protocol import Ours, Train, crossing, losses, splits

TAU = np.array([0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95])


@dataclass(frozen=True)
class Identity:
    """What a result was measured on: a table's contents and size as CSV, and a model's version.

    checksum: of the contents, and of the time and group where the table has them.
    version: None for a peer that is not installed here, whose kept results stand whatever their version.
    """

    checksum: str
    rows: int
    csv_bytes: int
    version: str | None

    @classmethod
    def of(cls, table: Table, version: str | None) -> "Identity":
        text = table.x.assign(_y=table.y).to_csv(index=False, lineterminator="\n").encode()
        design = b"" if table.design.at_random else repr(table.design).encode()
        return cls(hashlib.sha256(text + design).hexdigest(), len(table.y), len(text), version)


@dataclass(frozen=True)
class Result:
    """Scores of all folds' test rows together, and the median fold's CPU seconds.

    pinball: the mean over `TAU`, in deviations of y. Crossed quantiles are sorted first.
    coverage, inside: the share of rows in the 90% interval, with and without its ends.
    model_bytes: the size of the largest fold's stored model, for qgp alone.
    claimed: the pinball loss that the diagnostics expected, for qgp alone.
    """

    identity: Identity
    pinball: float
    coverage: float
    inside: float
    crossing: float
    fit_seconds: float
    predict_seconds: float
    model_bytes: int
    claimed: float | None = None

    @property
    def miss(self) -> float:
        """How far coverage is from 90%. Where y has spikes, right ends cover more and their inside less."""
        return max(0.9 - self.coverage, self.inside - 0.9, 0)

    @property
    def surprise(self) -> float | None:
        """The real loss over the claimed one."""
        return self.pinball / self.claimed if self.claimed else None


Results = dict[str, dict[str, Result]]
"""By table, then by model."""


def measure(train: Train, table: Table, identity: Identity) -> Result:
    """Every model is timed from the data frame, so its encoding counts."""
    truth, answers, fits, predictions, claims, model_bytes = [], [], [], [], [], 0
    for known, test in splits(table):
        start = time.process_time()
        predict = train(known.x, known.y, TAU)
        fitted = time.process_time()
        answers.append(predict(test.x))
        predictions.append(time.process_time() - fitted)
        fits.append(fitted - start)
        truth.append(test.y)
        if isinstance(predict, Ours):
            # The estimator pickles as the state that the service stores.
            joblib.dump(predict.estimator, file := io.BytesIO())
            model_bytes = max(model_bytes, file.tell())
            claims.append(predict.claimed_loss)
    y, given = np.concatenate(truth), np.vstack(answers)
    ordered = np.sort(given)
    low, high = ordered[:, 0], ordered[:, -1]
    return Result(
        identity,
        pinball=float(losses(y, ordered, TAU).mean()),
        coverage=float(np.mean((low <= y) & (y <= high))),
        inside=float(np.mean((low < y) & (y < high))),
        crossing=crossing(given),
        fit_seconds=median(fits),
        predict_seconds=median(predictions),
        model_bytes=model_bytes,
        claimed=float(np.mean(claims) / y.std()) if claims else None,
    )


def recall(path: Path, identity: Identity) -> Result | None:
    """The result kept at `path`, unless it is of another table or version."""
    if not path.exists():
        return None
    fields = json.loads(path.read_bytes())
    kept = Identity(**fields.pop("identity"))
    wanted = replace(identity, version=identity.version or kept.version)
    return Result(kept, **fields) if kept == wanted else None


def keep(path: Path, result: Result) -> None:
    """Whole or not at all, whenever the run is stopped."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(asdict(result), indent=1))
    draft.replace(path)
