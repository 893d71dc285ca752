"""Censoring-weighted pinball loss on the public tables, by five-fold cross-validation."""

import time
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import stats

from benchmarks.accuracy.survival.models import MODELS
from benchmarks.accuracy.survival.tables import HELD_BACK, TABLES, Durations
from benchmarks.command import header, row
from benchmarks.suites.entry import FOLDS
from qgp.core.fit import TAU
from qgp.core.scoring.censored import follow_up
from qgp.core.scoring.scores import pinball_loss


def loss(model: str, table: Durations) -> tuple[float, float]:
    """The mean over rows and `TAU`, with y and q cut off at the follow-up; and a fit's CPU seconds."""
    fold = np.random.default_rng(0).permutation(len(table.y)) % FOLDS
    quantiles, start = np.empty((len(table.y), len(TAU))), time.process_time()
    for each in range(FOLDS):
        quantiles[fold == each] = MODELS[model](table.take(fold != each), table.x[fold == each])
    seconds = (time.process_time() - start) / FOLDS
    limit, weight = follow_up(table.y, table.seen, np.ones(len(table.y)))
    limit = min(limit, table.y.max())
    losses = pinball_loss(np.minimum(table.y, limit)[:, None], np.minimum(quantiles, limit), TAU)
    return float(np.average(losses.mean(axis=1), weights=weight)), seconds


def page(tables: Sequence[str], models: Sequence[str]) -> Iterator[str]:
    yield header("Table", "Rows", "Censored", *models)
    found = {}
    for name in tables:
        table = TABLES[name].load()
        found[name] = np.array([loss(model, table) for model in models])
        cells = (f"{each:.4g}" for each in found[name][:, 0])
        yield row(name, f"{len(table.y):,}", f"{np.mean(~table.seen):.0%}", *cells)
    for title, names in (("all", tables), ("held back", [name for name in tables if name in HELD_BACK])):
        if names:
            means = stats.gmean([found[name][:, 0] for name in names])
            yield row(f"Over {models[0]}'s, {title}", "", "", *(f"{each:.3f}" for each in means / means[0]))
    seconds = stats.gmean([each[:, 1] + 1e-9 for each in found.values()])
    yield row("CPU seconds", "", "", *(f"{each:.2f}" for each in seconds))
