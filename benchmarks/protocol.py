"""What every model in a comparison is given, and how its quantiles are judged."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.datasets import Table
from benchmarks.suites.entry import FOLDS, RANDOM_ROWS, Design
from qgp import QuantileGP
from qgp.core.data import Floats
from qgp.core.scoring.scores import pinball_loss

ONE_FOLD_ABOVE = 4000  # rows; a fifth of such a table is test enough
TESTED_TENTHS = (7, 8, 9)  # of the moments, counted from 0; each is predicted from all before it

Predict = Callable[[pd.DataFrame], Floats]
"""Gives quantiles (n, k) at the k levels that were asked for in training."""

Train = Callable[[pd.DataFrame, Floats, Floats], Predict]
"""Takes x, y and the levels τ."""

ArrayTrain = Callable[[Floats, Floats, Floats], Callable[[Floats], Floats]]
"""The same, for a model that takes only a matrix of standardised numbers."""


@dataclass(frozen=True)
class Ours:
    """The `Predict` of one of qgp's methods, through the public estimator."""

    estimator: QuantileGP
    tau: Floats

    def __call__(self, x: pd.DataFrame) -> Floats:
        return np.asarray(self.estimator.predict(x, quantiles=self.tau.tolist()))

    @property
    def claimed_loss(self) -> float:
        """The mean pinball loss that the model's own diagnostics expect, in y's units."""
        diagnostics = self.estimator.diagnostics_
        return float(np.interp(self.tau, diagnostics["tau"], diagnostics["pinball"]).mean())


def ours(method: str, design: Design = RANDOM_ROWS) -> Train:
    """Gets the table as it is, with default settings but for its time and group."""
    return lambda x, y, tau: Ours(QuantileGP(method, time=design.time, group=design.group).fit(x, y), tau)


def standardising_y(train: Train) -> Train:
    def wrapped(x: pd.DataFrame, y: Floats, tau: Floats) -> Predict:
        mean, deviation = y.mean(), y.std()
        predict = train(x, (y - mean) / deviation, tau)
        return lambda new: mean + deviation * predict(new)

    return wrapped


def on_numbers(train: ArrayTrain) -> Train:
    """One-hot categories, medians in gaps, and x and y standardised: all from the training rows alone."""

    def wrapped(x: pd.DataFrame, y: Floats, tau: Floats) -> Predict:
        wide = pd.get_dummies(x, drop_first=True, dtype=float).astype(float)
        wide = wide.loc[:, wide.nunique() > 1]
        median = wide.median()
        mean, deviation = wide.fillna(median).mean(), wide.fillna(median).std(ddof=0)

        def encode(frame: pd.DataFrame) -> Floats:
            frame = pd.get_dummies(frame, dtype=float).reindex(columns=wide.columns, fill_value=0)
            return np.asarray((frame.astype(float).fillna(median) - mean) / deviation)

        predict = train(encode(x), y, tau)
        return lambda new: predict(encode(new))

    return standardising_y(wrapped)


def splits(table: Table) -> Iterator[tuple[Table, Table]]:
    """Training and test rows. `RandomState` gives the same ones under every version of numpy."""
    design, rows = table.design, len(table.y)
    if design.time:
        moments, moment = np.unique(table.x[design.time], return_inverse=True)
        tenth = 10 * moment // len(moments)
        for k in TESTED_TENTHS:
            yield table.take(tenth < k), table.take(tenth == k)
        return
    units, unit = np.unique(table.x[design.group] if design.group else np.arange(rows), return_inverse=True)
    fold = np.random.RandomState(0).permutation(len(units))[unit] % FOLDS
    for k in range(design.folds or (FOLDS if rows <= ONE_FOLD_ABOVE else 1)):
        yield table.take(fold != k), table.take(fold == k)


def losses(y: Floats, quantiles: Floats, tau: Floats) -> Floats:
    """The mean pinball loss at each τ, in deviations of y."""
    return np.asarray(pinball_loss(y[:, None], quantiles, tau).mean(axis=0) / y.std())


def crossing(quantiles: Floats) -> float:
    """The share of rows whose quantiles, in the order of τ, ever decrease."""
    return float((np.diff(quantiles) < 0).any(axis=1).mean())
